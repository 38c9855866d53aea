import { Decimal } from "decimal.js";
import type { ModelSettings } from "../lab/settings/models.ts";
import type { Spend, Usage } from "./call.ts";

/** As multiples of the input price. Anthropic has one rule; other providers' discounts vary, so none is assumed. */
const cacheRates = {
  anthropic: { read: 0.1, write: 1.25 },
  openai: { read: 1, write: 1 },
};
const hourRate = 2;

/** Computed in decimals. Null for a model with no price. */
export function dollarsOf({ api, price }: Pick<ModelSettings, "api" | "price">, usage: Usage): number | null {
  if (!price) return null;
  const input = new Decimal(price.input);
  return Decimal.sum(
    input.times(usage.input),
    Decimal.mul(price.cache_read ?? input.times(cacheRates[api].read), usage.cacheRead),
    Decimal.mul(price.cache_write ?? input.times(cacheRates[api].write), usage.cacheWrite),
    input.times(hourRate).times(usage.cacheWriteHour),
    Decimal.mul(price.output, usage.output),
  )
    .div(1e6)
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
