import { unfenced } from "../common/text.ts";
import { isObject, parseJson } from "../input/json.ts";
import type { Call } from "./call.ts";

export type { ChatMessage, ChatPart, ChatTool, ChatToolCall, Prompt } from "./chat.ts";
export { requestFor } from "./request.ts";

/** Why the call for a prompt has no answer to grade, if that is down to the prompt or its model. */
export function unanswered({
  failure,
  stop,
  text,
  toolCalls,
}: Call): "truncated" | "refused" | "no-answer" | undefined {
  if (failure) return failure.refused ? "refused" : undefined;
  if (stop === "truncated") return "truncated";
  if (stop === "refusal") return "refused";
  return text.trim() === "" && toolCalls.length === 0 ? "no-answer" : undefined;
}

/** The answer to a prompt with a `schema`, or undefined if it is not JSON. Its shape is still to be checked. */
export function structuredAnswer(call: Pick<Call, "text" | "toolCalls">): unknown {
  // Models without structured output are asked through a tool.
  return call.toolCalls[0]?.input ?? parseJson(unfenced(call.text)) ?? closingObject(call.text);
}

/**
 * The object with which an answer ends, after some words of introduction. An object that more words follow may be a
 * quotation, and of two objects either may be meant, so neither is read.
 */
function closingObject(text: string): unknown {
  const start = text.search(/\{\s*"/);
  const found = start > 0 ? parseJson(text.slice(start).replace(/```\s*$/, "")) : undefined;
  return isObject(found) ? found : undefined;
}
