import type { ApiAnswer } from "./apis/answer.ts";
import type { Call, Usage } from "./call.ts";
import { textsIn } from "./content.ts";
import type { Exchange } from "./exchange.ts";
import { dollarsOf, totalDollars } from "./price.ts";
import { type PricedModel, priceOf } from "./price-list.ts";

const noUsage: Usage = { input: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, output: 0 };
const counts = ["input", "cacheRead", "cacheWrite", "cacheWriteHour", "output"] as const;

/** A provider answers under the name that was asked for, or that name and a date. */
export function isSameModel(asked: string, answered: string): boolean {
  return [answered, answered.replace(/-\d{4}-?\d\d-?\d\d$/, "")].includes(asked);
}

/** What a call used and cost, on every model that the provider ran for it. */
export function accountFor(
  { answer, accepted }: Exchange,
  { endpoint, request }: Pick<Call, "endpoint" | "request">,
  model: PricedModel,
  others: readonly PricedModel[],
): Pick<Call, "usage" | "dollars" | "otherModels"> & { priced: PricedModel[] } {
  const own = !accepted || endpoint === "count-tokens" ? noUsage : usageOf(answer, request);
  if (!answer.iterations) return { usage: own, dollars: dollarsOf(model, own, answer), priced: [model] };

  const { webSearches } = answer.usage;
  const usage: Usage = { ...noUsage, ...(webSearches && { webSearches }) };
  const otherModels = new Map<string, PricedModel>();
  const spends = [{ dollars: dollarsOf(model, usage, answer) }];
  for (const { model: name, usage: part } of answer.iterations) {
    for (const count of counts) usage[count] += part[count];
    if (name === undefined || name === answer.model || isSameModel(model.name, name)) {
      spends.push({ dollars: dollarsOf(model, part, answer) });
      continue;
    }
    const named = others.filter((each) => isSameModel(each.name, name));
    const priced = [...named, { ...model, name, price: undefined }].find(priceOf);
    // With no price of its own, it is still not free.
    if (!priced) usage.estimated = true;
    otherModels.set(name, { ...model, ...priced, name, price: priceOf(priced ?? model) });
    spends.push({ dollars: dollarsOf(priced ?? model, part) });
  }
  return {
    usage,
    dollars: totalDollars(spends),
    ...(otherModels.size > 0 && { otherModels: [...otherModels.keys()] }),
    priced: [model, ...otherModels.values()],
  };
}

/** A rule of thumb for English text and code. */
function estimateTokens(characters: number): number {
  return Math.ceil(characters / 4);
}

/** The provider's count, or an estimate where it took the request and gave none: lost usage is not free. */
function usageOf(answer: ApiAnswer, request: Call["request"]): Usage {
  const { input: reported, cacheRead = 0, cacheWrite = 0, cacheWriteHour = 0, output = 0, webSearches } = answer.usage;
  // Every request has some input, so a server that reports none has not counted it.
  const isBlank = reported === 0 && cacheRead + cacheWrite + cacheWriteHour + output === 0;
  const [input, counted] = isBlank ? [undefined, false] : [reported, answer.counted];
  const rest = { cacheRead, cacheWrite, cacheWriteHour, ...(webSearches && { webSearches }) };
  if (counted && input !== undefined) return { input, ...rest, output };
  const written = [answer.text, answer.thinking, ...answer.tools.map((tool) => tool.input)].join("").length;
  // Gemini's requests for embeddings hold their texts under names of their own.
  const read = textsIn({ ...request, contents: request.contents ?? request.content ?? request.requests });
  return {
    input: input ?? estimateTokens(read.reduce((sum, text) => sum + text.length, 0)),
    ...rest,
    output: counted ? output : Math.max(output, estimateTokens(written + answer.unread)),
    estimated: true,
  };
}
