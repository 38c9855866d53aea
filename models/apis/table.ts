import type { ModelSettings } from "../../lab/settings/models.ts";
import type { Endpoint } from "../call.ts";
import { anthropic } from "./anthropic.ts";
import type { ApiEndpoint, ModelApi } from "./api.ts";
import { gemini } from "./gemini.ts";
import { isAzure, openai, openaiResponses } from "./openai.ts";

export type ApiName = ModelSettings["api"];

export const apis: Record<ApiName, ModelApi> = { anthropic, openai, "openai-responses": openaiResponses, gemini };

export function endpointOf(api: ApiName, endpoint: Endpoint): ApiEndpoint {
  const found = apis[api].endpoints[endpoint];
  if (!found) throw new Error(`The ${api} API has no endpoint "${endpoint}".`);
  return found;
}

/** Such as `/v1`. */
export function versionOf(api: ModelApi): string {
  return new URL(api.url).pathname;
}

/** `url` may have a query, and may be the whole address of an endpoint, which is what Azure's portal shows. */
export function addressOf(settings: Pick<ModelSettings, "api" | "url" | "name">, endpoint: Endpoint): URL {
  const api = apis[settings.api];
  const url = new URL(settings.url ?? api.url);
  let base = url.pathname.replace(/\/+$/, "");
  const pasted = Object.values(api.endpoints).find(({ path }) => base.endsWith(path));
  if (pasted) base = base.slice(0, -pasted.path.length);
  if (api.addsVersion && !/\/v1(alpha|beta)?$/.test(base)) base += versionOf(api);
  if (base === "" && isAzure(url)) base = "/openai/v1";

  const [path = "", query] = endpointOf(settings.api, endpoint).path.split("?");
  url.pathname = base + path.replace("{model}", encodeURIComponent(settings.name.replace(/^models\//, "")));
  for (const [name, value] of new URLSearchParams(query)) url.searchParams.set(name, value);
  return url;
}
