import { createRequire } from "node:module";
import type * as PriceList from "@pydantic/genai-prices";
import type { ModelSettings } from "../lab/settings/models.ts";
import { apis } from "./apis/table.ts";
import type { Price, Rates } from "./call.ts";

export type PricedModel = Pick<ModelSettings, "api" | "name" | "url" | "price">;

/** The package and the version that package.json pins. */
export const priceList = "@pydantic/genai-prices 0.1.13";

/** Only its maker runs such a model, so a server at any address relays it. An open model may be running for free. */
const closedModels = { anthropic: /^claude-/, openai: /^(gpt-(?!oss)|o\d|text-embedding-)/, google: /^gemini-/ };

const rateKeys = {
  input: "input_mtok",
  output: "output_mtok",
  cache_read: "cache_read_mtok",
  cache_write: "cache_write_mtok",
  cache_write_hour: "cache_write_1h_mtok",
  web_search: "web_searches_kcount",
};

const looked = new Map<string, Price | undefined>();

/** The model's `price`, or else its provider's in the bundled list. The list is loaded only then, and never updated. */
export function priceOf({ api, name, url = apis[api].url, price }: PricedModel): Price | undefined {
  if (price) return price;
  // The list has prices that start on a date, and a daemon outlives the day.
  const key = JSON.stringify([name, url, new Date().toISOString().slice(0, 10)]);
  if (!looked.has(key)) looked.set(key, listedPrice(name.replace(/^models\//, ""), url));
  return looked.get(key);
}

function listedPrice(name: string, url: string): Price | undefined {
  const { calcPrice, findProvider }: typeof PriceList = createRequire(import.meta.url)("@pydantic/genai-prices");
  const maker = Object.entries(closedModels).find(([, names]) => names.test(name))?.[0];
  const providerId = findProvider({ providerApiUrl: url })?.id ?? maker;
  if (providerId === undefined) return undefined;
  // Where a price depends on the hour, the day's highest holds: a trial's cost must not depend on when it ran.
  const dearest = (priceContext?: PriceList.PriceContext): PriceList.PriceCalculation | undefined =>
    Array.from({ length: 24 }, (_, hour) => new Date(new Date().setUTCHours(hour, 0, 0, 0)))
      .flatMap((timestamp) => calcPrice({ input_tokens: 1 }, name, { providerId, timestamp, priceContext }) ?? [])
      .sort((a, b) => b.total_price - a.total_price)[0];
  const found = dearest();
  // A model that is priced by the request or the second has no rate for tokens.
  if (found?.model_price.input_mtok === undefined) return undefined;
  const tiers = (found.model.price_variants ?? []).flatMap(({ when: { service_tier } }) => {
    const other = service_tier && service_tier !== "default" && dearest({ service_tier });
    return other ? [[service_tier, ratesOf(other.model_price)]] : [];
  });
  const service_tiers = tiers.length > 0 && { service_tiers: Object.fromEntries(tiers) };
  return { ...ratesOf(found.model_price), ...service_tiers, list: priceList };
}

function ratesOf(listed: PriceList.ModelPrice): Rates {
  const ratesAt = (tokens: number): Rates => {
    const rates = Object.entries(rateKeys).flatMap(([name, key]) => {
      const rate = listed[key];
      const value =
        typeof rate === "object" ? (rate.tiers.findLast(({ start }) => start < tokens)?.price ?? rate.base) : rate;
      return value === undefined ? [] : [[name, String(value)]];
    });
    return { input: "0", output: "0", ...Object.fromEntries(rates) };
  };
  const starts = Object.values(listed).flatMap((rate) =>
    typeof rate === "object" ? rate.tiers.map(({ start }) => start) : [],
  );
  const long_input = [...new Set(starts)].sort((a, b) => a - b).map((above) => ({ above, ...ratesAt(above + 1) }));
  return { ...ratesAt(0), ...(long_input.length > 0 && { long_input }) };
}
