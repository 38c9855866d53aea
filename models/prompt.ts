import { parseJson } from "../input/json.ts";
import { apis } from "./apis/table.ts";
import type { ModelRequest } from "./attempt.ts";
import type { Call } from "./call.ts";
import type { Prompt } from "./chat.ts";
import { contentFields } from "./content.ts";
import type { FrozenModel } from "./frozen.ts";

export type { ChatMessage, ChatPart, ChatTool, ChatToolCall, Prompt } from "./chat.ts";

/** The request for a prompt. `Models.send` sends it, so that it is retried and counted exactly as the gateway's are. */
export function requestFor(
  model: FrozenModel,
  prompt: Prompt,
): Pick<ModelRequest, "model" | "endpoint" | "body" | "imposed"> {
  const api = apis[model.api];
  const body = api.request(prompt, model.name);
  // The texts and tools are the caller's. A tool that only carries the schema is the lab's.
  const given: string[] = ["model", ...contentFields.filter((name) => name !== "tools" || prompt.tools?.length)];
  const imposed = Object.keys(body).filter((name) => !given.includes(name));
  return { model, endpoint: api.promptEndpoint, body, imposed };
}

/** The answer to a prompt with a `schema`, or undefined if it is not JSON. Its shape is still to be checked. */
export function structuredAnswer(call: Call): unknown {
  // Models without structured output are asked through a tool.
  return call.toolCalls[0]?.input ?? parseJson(unfenced(call.text));
}

/** Takes off a Markdown code fence, but only one around the whole answer: one amid prose may be a quotation. */
function unfenced(text: string): string {
  return /^```(?:json)?(.*)```$/is.exec(text.trim())?.[1] ?? text;
}
