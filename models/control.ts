import { apis, endpointOf } from "./apis/table.ts";
import type { ModelRequest } from "./request.ts";

/** The least that a working provider must accept: the model's frozen parameters, and nothing of the caller's. */
export function controlFor({ role, model, signal, endpoint: asked, body }: ModelRequest): ModelRequest {
  // A server that works may be unable to count tokens.
  const endpoint = endpointOf(model.api, asked).control ? asked : apis[model.api].promptEndpoint;
  const control = endpointOf(model.api, endpoint).control?.("Say OK.", model.parameters, body) ?? {};
  return { role, model, signal, endpoint, body: control };
}
