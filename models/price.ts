import { Decimal } from "decimal.js";
import type { ApiAnswer } from "./apis/answer.ts";
import { apis } from "./apis/table.ts";
import type { Spend, Usage } from "./call.ts";
import { type PricedModel, priceOf } from "./price-list.ts";

/** The price of Anthropic's one-hour cache, as a multiple of the input price. */
const hourRate = 2;

/** Computed in decimals. Null for a model with no price. A `price` in the settings holds however the call was served. */
export function dollarsOf(
  model: PricedModel,
  usage: Usage,
  served: Pick<ApiAnswer, "serviceTier" | "surcharge"> = {},
): number | null {
  const price = priceOf(model);
  if (!price) return null;
  const tier = Object.entries(price.service_tiers ?? {}).find(([name]) => name === served.serviceTier)?.[1] ?? price;
  const length = usage.input + usage.cacheRead + usage.cacheWrite + usage.cacheWriteHour;
  const rates = tier.long_input?.findLast(({ above }) => length > above) ?? tier;
  const input = new Decimal(rates.input);
  const { cacheRates } = apis[model.api];
  return Decimal.sum(
    input.times(usage.input),
    Decimal.mul(rates.cache_read ?? input.times(cacheRates.read), usage.cacheRead),
    Decimal.mul(rates.cache_write ?? input.times(cacheRates.write), usage.cacheWrite),
    Decimal.mul(rates.cache_write_hour ?? input.times(hourRate), usage.cacheWriteHour),
    Decimal.mul(rates.output, usage.output),
  )
    .times((price.list && served.surcharge) || 1)
    .div(1e6)
    .plus(Decimal.mul(rates.web_search ?? 0, usage.webSearches ?? 0).div(1e3))
    .toNumber();
}

/** Adds as decimals: three times 0.1 does not pass a limit of 0.3. */
export function addDollars(a: number, b: number | null): number {
  return Decimal.add(a, b ?? 0).toNumber();
}

/** Null if any model had no price. */
export function totalDollars(spends: readonly Pick<Spend, "dollars">[]): number | null {
  const isPriced = spends.every(({ dollars }) => dollars !== null);
  return isPriced ? spends.reduce((sum, { dollars }) => addDollars(sum, dollars), 0) : null;
}
