import { readFileSync } from "node:fs";
import { join } from "node:path";
import { calcPrice } from "@pydantic/genai-prices";
import fc from "fast-check";
import { expect, test } from "vitest";
import { dollarsOf } from "../../models/price.ts";
import { priceList, priceOf } from "../../models/price-list.ts";
import { root } from "../lab.ts";
import { gateway } from "./setup.ts";
import { streamOf } from "./studies.ts";

test("the list that a record names is the one that is pinned", () => {
  const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  expect(priceList).toBe(`@pydantic/genai-prices ${dependencies["@pydantic/genai-prices"]}`);
});

test.each([
  ["anthropic", "anthropic", "claude-haiku-5-5", undefined],
  ["anthropic", "anthropic", "claude-opus-5-5", undefined],
  ["openai", "openai", "gpt-5.5", undefined],
  ["openai-responses", "openai", "gpt-5.5", "flex"],
  ["gemini", "google", "gemini-2.5-pro", undefined],
])(
  "a call to %s (%s) for %s on the tier %s costs what the list's own calculation says",
  (api, providerId, name, tier) => {
    const count = fc.oneof(fc.constantFrom(0, 100_000, 200_000, 272_000), fc.nat(300_000));
    const written = api === "anthropic" ? count : fc.constant(0);
    const usages = fc.record({
      input: count,
      cacheRead: count,
      cacheWrite: written,
      cacheWriteHour: written,
      output: count,
    });
    const property = fc.property(usages, (usage) => {
      const cache_write_tokens = usage.cacheWrite + usage.cacheWriteHour;
      const counts = {
        input_tokens: usage.input + usage.cacheRead + cache_write_tokens,
        cache_read_tokens: usage.cacheRead,
        cache_write_tokens,
        cache_write_1h_tokens: usage.cacheWriteHour,
        output_tokens: usage.output,
      };
      const { total_price } = calcPrice(counts, name, { providerId, priceContext: tier && { service_tier: tier } });
      expect(dollarsOf({ api, name }, usage, { serviceTier: tier })).toBeCloseTo(total_price, 9);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  },
);

test.each([
  ["gpt-5.5", "https://mine.openai.azure.com", true],
  ["gpt-5.5", "https://relay.test/v1", true],
  ["openai/gpt-oss-20b", "https://api.groq.com/openai/v1", true],
  ["gpt-oss-20b", "http://127.0.0.1:8080/v1", false],
  ["qwen3", "http://127.0.0.1:8080/v1", false],
  ["whisper-1", undefined, false],
])("whether %s at %s has a listed price is %s", (name, url, isListed) => {
  expect(priceOf({ api: "openai", name, url }) !== undefined).toBe(isListed);
});

test("a streamed call pays for fast mode, searches and a fallback, and a price in the settings is taken as it is", async () => {
  const opening = { model: "claude-opus-5-5", usage: { input_tokens: 1000, speed: "fast" } };
  const stream = (usage) =>
    streamOf(
      { type: "message_start", message: { ...opening, content: [{ type: "text", text: "hi" }] } },
      { type: "message_delta", delta: { stop_reason: "end_turn" }, usage: { output_tokens: 100, ...usage } },
      { type: "message_stop" },
    );
  const called = async (usage, price) => {
    const { say, session } = await gateway(stream(usage), { api: "anthropic", name: opening.model, price });
    await say("anthropic", { stream: true }).catch(() => {});
    return (await session.close()).calls[0];
  };
  const searches = { server_tool_use: { web_search_requests: 3 } };
  expect((await called(searches)).dollars).toBe(0.042);
  expect((await called({}, { input: "1", output: "1" })).dollars).toBe(0.0011);
  const iterations = [
    { type: "message", model: opening.model, input_tokens: 1000, output_tokens: 0 },
    { type: "fallback_message", model: "claude-sonnet-5-5", input_tokens: 1000, output_tokens: 100 },
  ];
  expect(await called({ iterations })).toMatchObject({ dollars: 0.011, otherModels: ["claude-sonnet-5-5"] });
});
