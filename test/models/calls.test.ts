import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { retryAfter } from "../../models/blame.ts";
import { packCalls, unpackCalls } from "../../models/packed.ts";
import { dollarsOf } from "../../models/price.ts";
import { apis, busy, provider, realKey } from "./setup.ts";

async function ask(script, options = {}) {
  const made = await provider(script, options);
  const session = made.open({ limits: options.limits });
  const text = await session.ask({ prompt: "hello" });
  return { ...made, text, ...(await session.close()) };
}

describe.each(apis)("a prompt to %s", (api) => {
  test("is one request, with the frozen parameters and the real key, and is recorded and charged", async () => {
    const parameters = { temperature: 0, max_tokens: 9 };
    const { text, calls, requests, charges, fault } = await ask({ text: "hi", model: "m1-0501" }, { api, parameters });
    expect([text, fault]).toEqual(["hi", undefined]);
    expect(requests).toMatchObject([{ prompt: "hello", body: { model: "m1", ...parameters } }]);
    expect(requests[0].headers[api === "openai" ? "authorization" : "x-api-key"]).toContain(realKey);
    expect(calls).toMatchObject([{ role: "default", requestedModel: "m1", answeringModel: "m1-0501", stop: "end" }]);
    expect(charges).toMatchObject([{ model: "main", dollars: 0.000105, tokens: 15 }]);
  });

  test("that is cut off with no text has that stop reason, and is no fault", async () => {
    const { text, calls, fault } = await ask({ text: "", stop: "truncated" }, { api });
    expect([text, calls[0].stop, fault]).toEqual(["", "truncated", undefined]);
  });

  test("is retried until it is answered, and the retries don't count against the subject", async () => {
    const { text, calls, fault, limit, charges } = await ask([busy(429), busy(), "hi"], { api, limits: { calls: 1 } });
    expect([text, fault, limit]).toEqual(["hi", undefined, undefined]);
    expect(calls.map(({ failure }) => failure?.status)).toEqual([429, 529, undefined]);
    expect(charges).toHaveLength(3);
  });

  test("with no usage in its answer is estimated, not free", async () => {
    const { calls } = await ask({ text: "12345678", usage: null }, { api });
    expect(calls[0].usage).toMatchObject({ input: 2, output: 2, estimated: true });
  });
});

test("each trial sends its own seed, unless the settings take it out", async () => {
  const { open, requests } = await provider((_, index) => `${index}`);
  expect([await open({ seed: 0 }).ask({ prompt: "a" }), await open({ seed: 2 }).ask({ prompt: "a" })]).toEqual([
    "0",
    "1",
  ]);
  expect(requests.map(({ body }) => body.seed)).toEqual([0, 2]);
  expect((await ask("hi", { parameters: { extra: { seed: null } } })).requests[0].body).not.toHaveProperty("seed");
});

test.each([
  ["a wrong key", { status: 401 }, 1],
  ["no credit", { status: 402 }, 1],
  ["an unknown model", { status: 404 }, 1],
  ["a redirect", { status: 307, headers: { location: "/v1/messages" } }, 1],
  ["a spend cap as a 429", { status: 429, error: "enforced_spend_limit_reached" }, 1],
  ["a spend cap as a 400", { status: 400, error: "Your credit balance is too low" }, 1],
  ["a parameter of the lab's", { status: 400, error: "max_tokens: 4096 > 2048" }, 1],
  ["a wait of an hour", { status: 429, headers: { "retry-after": "3600" } }, 1],
  ["a lasting outage", busy(500), 4],
  ["a web page", { raw: "<html>", headers: busy().headers }, 4],
  ["an empty object", { raw: "{}", headers: busy().headers }, 4],
])("%s is the provider's fault", async (_, step, attempts) => {
  const { text, fault, requests } = await ask(step, { api: "anthropic" });
  expect([text, fault?.code, requests.length]).toEqual([undefined, "provider-failed", attempts]);
});

test.each([
  { status: 400, error: "prompt is too long: 250000 tokens > 200000 maximum" },
  { status: 400, error: "input length and `max_tokens` exceed context limit" },
  { status: 500, error: "the request exceeds the available context size" },
])("$error is the subject's doing", async (step) => {
  const { text, fault, calls } = await ask(step, { api: "anthropic" });
  expect([text, fault]).toEqual([undefined, undefined]);
  expect(calls).toMatchObject([{ failure: { kind: "rejected" }, dollars: 0 }]);
});

describe.each(apis)("a 400 in unknown words from %s", (api) => {
  const no = { status: 400, error: "Model unloaded." };

  test("is the provider's fault if a control is rejected too", async () => {
    const { fault, requests } = await ask(no, { api });
    expect(fault).toMatchObject({ code: "provider-failed", message: expect.stringContaining("Model unloaded.") });
    expect(requests.map(({ prompt }) => prompt)).toEqual(["hello", "Say OK."]);
  });

  test("is the subject's if it recurs after a control works, which only the budget pays for", async () => {
    const { fault, limit, calls, charges } = await ask([no, "OK", no], { api, limits: { calls: 1, tokens: 1 } });
    expect([fault, limit]).toEqual([undefined, undefined]);
    expect(calls).toMatchObject([{ failure: { kind: "rejected" }, dollars: 0 }]);
    expect(charges.map(({ tokens }) => tokens)).toEqual([0, 15, 0]);
  });

  test("is made good if the outage ends before the control", async () => {
    const { text, fault, calls } = await ask([no, "OK", "hi"], { api });
    expect([text, fault, calls.map(({ failure }) => failure?.kind)]).toEqual([
      "hi",
      undefined,
      ["provider", undefined],
    ]);
  });

  test("is not scored if the budget allows no control", async () => {
    const { budget, requests } = await ask(no, { api, refusal: (charges) => (charges[0] ? "spent" : undefined) });
    expect([budget, requests.length]).toEqual(["spent", 1]);
  });
});

test.each([
  ["hi", "hi", undefined],
  ["", undefined, "provider-failed"],
])("a stream of %j that ends in [DONE] with no finish_reason gives %s", async (content, answer, code) => {
  const raw = `data: ${JSON.stringify({ choices: [{ delta: { content } }] })}\n\ndata: [DONE]\n\n`;
  const { text, fault } = await ask([{ raw, headers: { "content-type": "text/event-stream" } }, { status: 402 }]);
  expect([text, fault?.code]).toEqual([answer, code]);
});

test.each(["drop", "cut", "error"])("an answer spoiled by %s is asked for again", async (fail) => {
  const { text, calls, fault } = await ask([{ text: "lost", fail }, "hi"]);
  expect([text, fault, calls[0].failure.kind]).toEqual(["hi", undefined, "provider"]);
});

test("a server of the user's gets no key that the settings don't name", async () => {
  const { open, requests } = await provider("hi", { key_env: undefined });
  vi.stubEnv("OPENAI_API_KEY", realKey);
  await open().ask({ prompt: "a" });
  expect(requests[0].headers.authorization).toBeUndefined();
});

test("retry-after is read in each of its forms, and the pause is not the subject's time", async () => {
  expect([{}, { "retry-after": "2" }, { "retry-after-ms": "50" }].map(retryAfter)).toEqual([undefined, 2, 0.05]);
  expect(retryAfter({ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" })).toBe(0);
  const { waitedSeconds } = await ask([{ status: 429, headers: { "retry-after": "0.7" } }, "hi"]);
  expect(waitedSeconds).toBeGreaterThan(0.65);
});

test("cache tokens are priced exactly", async () => {
  const price = { input: "3", output: "15", cache_write: "3.75" };
  const { calls } = await ask({ usage: { input: 3, cacheWrite: 12304, output: 550 } }, { api: "anthropic", price });
  expect(calls[0].dollars).toBe(0.054399);
  const cached = await ask(
    { usage: { input: 100, cacheRead: 900, output: 0 } },
    { price: { ...price, cache_read: "1" } },
  );
  expect(cached.calls[0]).toMatchObject({ usage: { input: 100, cacheRead: 900 }, dollars: 0.0012 });
  const usage = { input: 0, output: 0, cacheRead: 1e6, cacheWrite: 0, cacheWriteHour: 1e6 };
  expect(dollarsOf({ api: "anthropic", price }, usage)).toBe(6.3);
});

test("a model with no price costs null, and is refused under a dollar limit", async () => {
  const { calls, open } = await ask("hi", { price: undefined });
  expect(calls[0].dollars).toBeNull();
  expect(() => open({ limits: { dollars: 1 } })).toThrow("has no price");
});

test("trials share a model's slots, and overshoot a budget by no more than the calls in flight", async () => {
  let [flying, most] = [0, 0];
  const script = async () => {
    most = Math.max(most, ++flying);
    await vi.waitUntil(() => most > 1, { timeout: 30_000, interval: 5 });
    await sleep(30);
    flying--;
    return "hi";
  };
  const refusal = (charges) => (charges.length >= 3 ? "spent" : undefined);
  const { open, requests } = await provider(script, { concurrency: 2, refusal });
  const sessions = Array.from({ length: 8 }, () => open());
  await Promise.all(sessions.map((session) => session.ask({ prompt: "a" })));
  const records = await Promise.all(sessions.map((session) => session.close()));
  expect(most).toBe(2);
  expect(requests.length).toBeOneOf([3, 4]);
  expect(records.filter(({ budget }) => budget === "spent")).toHaveLength(8 - requests.length);
  expect(records.at(-1).waitedSeconds).toBeGreaterThan(0.02);
});

test("a budget that stops a retry is not a fault", async () => {
  const { budget, fault, requests } = await ask(busy(), { refusal: (charges) => charges[0] && "spent" });
  expect([budget, fault, requests.length]).toEqual(["spent", undefined, 1]);
});

test("a trial that ends in the queue sends nothing, and one that ends in a call frees its slot", async () => {
  const { open, requests } = await provider([{ fail: "hang" }, "hi"], { concurrency: 1 });
  const [first, second] = [open(), open()];
  const asked = [first.ask({ prompt: "a" })];
  await vi.waitFor(() => expect(requests).toHaveLength(1), 30_000);
  expect(await second.ask({ prompt: "b" }, AbortSignal.timeout(50))).toBeUndefined();
  expect((await second.close()).calls).toEqual([]);
  await first.close();
  expect([await asked[0], await open().ask({ prompt: "c" })]).toEqual([undefined, "hi"]);
  expect(requests.map(({ prompt }) => prompt)).toEqual(["a", "c"]);
});

test("packed calls come back as they were", () => {
  const request = fc.dictionary(fc.constantFrom("messages", "system", "input", "tools", "model"), fc.jsonValue());
  const property = fc.property(fc.array(fc.record({ request })), (calls) => {
    expect(JSON.stringify(unpackCalls(packCalls(calls)))).toBe(JSON.stringify(calls));
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a packed conversation holds each message once", () => {
  const messages = Array.from({ length: 50 }, (_, turn) => ({ role: "user", content: `${turn} needle` }));
  const calls = messages.map((_, turn) => ({ request: { messages: messages.slice(0, turn + 1) } }));
  expect(packCalls(calls).match(/needle/g)).toHaveLength(50);
});

test.each([
  [5, "truncated"],
  [6, "end"],
])("a completed response of 5 tokens under a limit of %i has the stop reason %s", async (max_tokens, stop) => {
  const { calls } = await ask("hi", { api: "openai-responses", parameters: { max_tokens } });
  expect(calls[0].stop).toBe(stop);
});
