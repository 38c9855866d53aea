import type { ModelSettings } from "../../lab/settings/models.ts";
import type { Endpoint } from "../call.ts";
import { anthropic } from "./anthropic.ts";
import type { ApiEndpoint, ModelApi } from "./api.ts";
import { openai } from "./openai.ts";

export type ApiName = ModelSettings["api"];

export const apis: Record<ApiName, ModelApi> = { anthropic, openai };

export function endpointOf(api: ApiName, endpoint: Endpoint): ApiEndpoint {
  const found = apis[api].endpoints[endpoint];
  if (!found) throw new Error(`The ${api} API has no endpoint "${endpoint}".`);
  return found;
}

/** Such as `/v1`. */
export function versionOf(api: ModelApi): string {
  return new URL(api.url).pathname;
}

export function addressOf({ api: name, url }: ModelSettings, endpoint: Endpoint): string {
  const api = apis[name];
  const base = (url ?? api.url).replace(/\/+$/, "");
  const version = api.addsVersion && !base.endsWith(versionOf(api)) ? versionOf(api) : "";
  return base + version + endpointOf(name, endpoint).path;
}
