import { isObject, type Json } from "../input/json.ts";
import { apis, endpointOf } from "./apis/table.ts";
import type { Endpoint } from "./call.ts";
import type { Prompt } from "./chat.ts";
import { contentFields } from "./content.ts";
import type { FrozenModel } from "./frozen.ts";

export interface ModelRequest {
  role: string;
  model: FrozenModel;
  endpoint: Endpoint;
  body: Json;
  /** What the body was made from, unless it is a subject's own. */
  prompt?: Prompt;
  headers?: Record<string, string>;
  /** With its `?`. */
  query?: string;
  signal?: AbortSignal;
  /** Takes each event of a streamed answer, in its wire form. After the first, the request is not retried. */
  stream?(event: string): void;
}

/** The request for a prompt. `Models.send` sends it, so that it is retried and counted exactly as the gateway's are. */
export function requestFor(
  model: FrozenModel,
  prompt: Prompt,
): Pick<ModelRequest, "model" | "endpoint" | "body" | "prompt"> {
  const api = apis[model.api];
  return { model, endpoint: api.promptEndpoint, body: api.request(prompt, model.name), prompt };
}

/**
 * The body that goes out, and those of its fields that the lab chose. The model's parameters replace the caller's,
 * since they are part of what was registered.
 */
export function outgoingBody({ model, endpoint, body: asked, prompt }: ModelRequest): {
  body: Json;
  imposed: string[];
} {
  const { path, fields } = endpointOf(model.api, endpoint);
  const frozen = fields?.(model.parameters, asked) ?? {};
  const body = overlaid(asked, frozen);
  for (const [name, value] of Object.entries(frozen)) {
    // A group of settings, such as `output_config`, keeps the caller's others. One with a `type` is a single choice.
    if (isObject(value) && !("type" in value)) body[name] = overlaid(isObject(asked[name]) ? asked[name] : {}, value);
  }
  if (path.includes("{model}")) delete body.model;
  else body.model = model.name;
  // A prompt's texts and tools are the caller's. A tool that only carries the schema is the lab's.
  const given: string[] = ["model", ...contentFields.filter((name) => name !== "tools" || prompt?.tools?.length)];
  const chosen = prompt ? Object.keys(asked).filter((name) => !given.includes(name)) : [];
  // Other errors are too likely to use the word "text".
  return { body, imposed: [...chosen, ...Object.keys(frozen)].filter((name) => name !== "text") };
}

/** Null takes a field out. */
function overlaid(fields: Json, over: Json): Json {
  return Object.fromEntries(Object.entries({ ...fields, ...over }).filter(([name]) => over[name] !== null));
}
