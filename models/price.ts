import { Decimal } from "decimal.js";
import type { ModelSettings } from "../lab/settings/models.ts";
import { apis } from "./apis/table.ts";
import type { Spend, Usage } from "./call.ts";

/** As a multiple of the input price. */
const hourRate = 2;

/** Computed in decimals. Null for a model with no price. */
export function dollarsOf({ api, price }: Pick<ModelSettings, "api" | "price">, usage: Usage): number | null {
  if (!price) return null;
  const input = new Decimal(price.input);
  return Decimal.sum(
    input.times(usage.input),
    Decimal.mul(price.cache_read ?? input.times(apis[api].cacheRates.read), usage.cacheRead),
    Decimal.mul(price.cache_write ?? input.times(apis[api].cacheRates.write), usage.cacheWrite),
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
