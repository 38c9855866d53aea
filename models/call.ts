import type { Json } from "../input/json.ts";

/** The name of one of an API's `endpoints`, such as `messages` or `chat`. */
export type Endpoint = string;

/** Tokens. No token is in two of these counts. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  /** Written to Anthropic's one-hour cache, which costs more. */
  cacheWriteHour: number;
  output: number;
  /** Searches that the provider ran, and charges for. */
  webSearches?: number;
  /** The provider's count was lost, in whole or in part. */
  estimated?: true;
}

/**
 * `truncated`: the answer met `max_tokens` or the end of the context window. `paused`: the caller is to ask for the
 * rest. `failed`: the server gave up, which makes the call a failure.
 */
export type StopReason = "end" | "tool-use" | "truncated" | "refusal" | "paused" | "failed" | "other";

export interface ToolCall {
  name: string;
  /** Parsed, or else the text that the model wrote. */
  input: unknown;
}

export interface CallFailure {
  /** `rejected`: the request itself was wrong. `abandoned`: the caller stopped waiting. */
  kind: "provider" | "rejected" | "abandoned";
  /** It was rejected by the provider's filter on content. */
  refused?: true;
  status?: number;
  message: string;
}

/** One request to a provider, as plain JSON. Each retry is a call of its own. It has `stop` or `failure`. */
export interface Call {
  role: string;
  alias: string;
  endpoint: Endpoint;
  requestedModel: string;
  answeringModel?: string;
  /** Models that the provider ran beside it, such as an advisor or a fallback. `usage` and `dollars` include them. */
  otherModels?: string[];
  /** The body, as it went to the provider. */
  request: Json;
  /** The answer, without the model's thinking. */
  text: string;
  thinking?: string;
  toolCalls: ToolCall[];
  usage: Usage;
  /** Null for a model with no price. */
  dollars: number | null;
  seconds: number;
  stop?: StopReason;
  /** The stop reason in the provider's own word. */
  providerStop?: string;
  failure?: CallFailure;
}

/** Dollars for a million tokens, as decimal text. */
export interface Rates {
  input: string;
  output: string;
  cache_read?: string;
  cache_write?: string;
  cache_write_hour?: string;
  /** Dollars for a thousand searches that the provider runs. */
  web_search?: string;
  /** Rates that replace these for the whole of a call whose input has more tokens than `above`. The lowest is first. */
  long_input?: (Rates & { above: number })[];
}

/** A `price` in the settings is one of these, with no `list`. */
export interface Price extends Rates {
  /** The price list that it was taken from. */
  list?: string;
  /** Rates for a call that the provider says it served on another tier, such as `priority`. */
  service_tiers?: Record<string, Rates>;
}

export interface Spend {
  /** The alias. */
  model: string;
  dollars: number | null;
  tokens: number;
  /** The prices that it was counted at, by the model's name. A run gives each price once, with its first use. */
  prices?: Record<string, Price>;
}

export interface Budget {
  /** Why no more may be spent. Asked just before each request goes out. */
  refusal(): string | undefined;
  charge(spend: Spend): void;
}

export function tokensOf({ input, cacheRead, cacheWrite, cacheWriteHour, output }: Usage): number {
  return input + cacheRead + cacheWrite + cacheWriteHour + output;
}

/** The stop reasons, in the provider's words, that the lab does not know. Such an answer is taken as it came. */
export function unknownStops(calls: readonly Call[]): string[] | undefined {
  const words = calls.flatMap(({ stop, providerStop }) => (stop === "other" && providerStop?.slice(0, 60)) || []);
  return words.length > 0 ? [...new Set(words)].slice(0, 10) : undefined;
}
