import type { Json } from "../../input/json.ts";
import type { ModelParameters } from "../../lab/settings/models.ts";
import type { Endpoint } from "../call.ts";
import type { Prompt } from "../chat.ts";
import type { WireFormat } from "./answer.ts";

/** All that the lab knows of one provider's API. */
export interface ModelApi {
  /** The provider's own address. It ends in the API's version. */
  url: string;
  /** Whether an address without the version gets it, because the API's own clients add it. */
  addsVersion: boolean;
  /** The variables from which the API's own clients take their key and their address. */
  keyVariable: string;
  urlVariable: string;
  /** The headers of every request to this address, with the key if there is one. */
  headers(key: string | undefined, url: URL): Record<string, string>;
  /** By the names under which calls are stored. One that only counts tokens is `count-tokens`. */
  endpoints: Readonly<Record<Endpoint, ApiEndpoint>>;
  /** Where a prompt goes, and its body before the model's parameters are set. */
  promptEndpoint: Endpoint;
  request(prompt: Prompt, name: string): Json;
  /** An error of the gateway's own, in the shape that this API's clients read. */
  error(status: number, message: string): Json;
  /** The price of cached input as a multiple of the input price, where no price says otherwise. */
  cacheRates: { read: number; write: number };
}

export interface ApiEndpoint {
  /** It follows the API's address. With `{model}` in it, the body does not name the model. */
  path: string;
  /** Reads the answer and its usage. */
  format: WireFormat;
  /** The fields that the lab sets in this body, from the model's parameters. Null takes a field out. */
  fields?(parameters: ModelParameters, body: Json): Json;
  /** The smallest body with this text that a working provider must accept. Default: that of the prompt's endpoint. */
  control?(text: string, parameters: ModelParameters, rejected: Json): Json;
  /** The models that this body asks the provider to run beside its own. */
  otherModels?(body: Json): string[];
}

/** The fields for an API that names the parameters as `lab.yaml` does, but for the limit on tokens. */
export function flatFields({ extra, max_tokens, ...sampling }: ModelParameters, limit: string): Json {
  return { ...sampling, ...(max_tokens !== undefined && { [limit]: max_tokens }), ...extra };
}

/** The limit on the answer to a control, where the API needs one. */
export const controlTokens = 1024;

const errorTypes: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
};

/** An error in the shape that both Anthropic's and OpenAI's clients read. */
export function typedError(status: number, message: string): Json {
  return { type: "error", error: { type: errorTypes[status] ?? "api_error", message } };
}
