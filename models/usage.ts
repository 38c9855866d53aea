import type { Json } from "../input/json.ts";
import type { Endpoint, Usage } from "./call.ts";
import { textsIn } from "./content.ts";
import type { Exchange } from "./exchange.ts";

const noUsage: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, output: 0 };

/** A rule of thumb for English text and code. */
function estimateTokens(characters: number): number {
  return Math.ceil(characters / 4);
}

/** The provider's count, or an estimate where it took the request and gave none: lost usage is not free. */
export function usageOf({ answer, accepted }: Exchange, endpoint: Endpoint, request: Json): Usage {
  if (!accepted || endpoint === "count-tokens") return noUsage;
  const { input, cacheRead = 0, cacheWrite = 0, cacheWriteHour = 0, output = 0 } = answer.usage;
  const cache = { cacheRead, cacheWrite, cacheWriteHour };
  if (answer.counted && input !== undefined) return { input, ...cache, output };
  const written = [...answer.tools.values()].reduce((sum, tool) => sum + tool.input.length, answer.text.length);
  return {
    input: input ?? estimateTokens(textsIn(request).reduce((sum, text) => sum + text.length, 0)),
    ...cache,
    output: answer.counted ? output : Math.max(output, estimateTokens(written + answer.thought)),
    estimated: true,
  };
}
