import { countOf, type Json, objectOf, stringOf } from "../../input/json.ts";
import type { ApiAnswer } from "./answer.ts";

/** Reads the model and the tokens from an answer of any of OpenAI's endpoints. Its input count includes the cached tokens. */
export function readUsage({ model, usage, service_tier }: Json, answer: ApiAnswer): void {
  answer.model = stringOf(model) || answer.model;
  answer.serviceTier = stringOf(service_tier) || answer.serviceTier;
  const counts = objectOf(usage);
  const input = countOf(counts.prompt_tokens ?? counts.input_tokens);
  if (input === undefined) return;
  const details = objectOf(counts.prompt_tokens_details ?? counts.input_tokens_details);
  const cacheRead = countOf(details.cached_tokens) ?? 0;
  const cacheWrite = countOf(details.cache_write_tokens) ?? 0;
  // Some servers leave reasoning out of the output count, and show it only in the total.
  const output = Math.max(
    countOf(counts.completion_tokens ?? counts.output_tokens) ?? 0,
    (countOf(counts.total_tokens) ?? 0) - input,
  );
  answer.usage = { input: Math.max(0, input - cacheRead - cacheWrite), cacheRead, cacheWrite, output };
  answer.counted = true;
}
