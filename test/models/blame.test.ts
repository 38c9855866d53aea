import { describe, expect, test } from "vitest";
import { toolCalls } from "../../models/content.ts";
import { blame } from "../../trials/gateway/blame.ts";
import { longTest } from "../lab.ts";
import { apis, busy, gateway } from "./setup.ts";

const other = { messages: [{ role: "user", content: "something else" }] };

describe.each(apis)("through %s", (api) => {
  test("two answers and then 402 is the provider's fault, and stops the trial", async () => {
    const { say, session, requests } = await gateway(["a", "b", { status: 402 }], { api, maxRetries: 2 });
    expect([await say(api), await say(api)]).toEqual(["a", "b"]);
    await expect(say(api)).rejects.toMatchObject({ status: 402 });
    expect(session.signal.aborted).toBe(true);
    expect((await session.close()).fault).toMatchObject({
      code: "provider-failed",
      message: expect.stringContaining("HTTP 402"),
    });
    expect(requests).toHaveLength(3);
  });

  test.each(["cut", "end", "error"])("a stream spoiled by %s is a fault, though the subject goes on", async (fail) => {
    const { say, session, charges } = await gateway([{ text: "half an answer", fail }, "hi"], { api });
    await expect(say(api, { stream: true })).rejects.toThrow();
    await say(api, other);
    const { fault, calls } = await session.close();
    expect([fault?.code, calls.length, calls[0].usage.estimated]).toEqual(["provider-failed", 2, true]);
    expect(charges[0].dollars).toBeGreaterThan(0);
  });

  test("a spoiled stream is made good by the subject's retry, even without streaming", async () => {
    const tools = [{ name: "read", input: { a: 1 } }];
    const script = [
      { tools, fail: "cut" },
      { text: "hi", tools },
    ];
    const { say, session } = await gateway(script, { api, limits: { calls: 1, tokens: 15 } });
    await say(api, { stream: true }).catch(() => say(api));
    const { fault, limit, calls } = await session.close();
    expect([fault, limit, toolCalls(calls)]).toEqual([undefined, undefined, tools]);
  });

  longTest("an outage that outlasts the lab's retries can be made good by the SDK's", async () => {
    const { say, session } = await gateway((_, index) => (index < 5 ? busy(503) : "hi"), { api, maxRetries: 1 });
    expect(await say(api, { stream: true })).toBe("hi");
    const { fault, calls } = await session.close();
    expect([fault, calls.length]).toEqual([undefined, 6]);
  });

  test("a request that the subject got wrong is passed back in the provider's words", async () => {
    const { say, session } = await gateway({ status: 400, error: "prompt is too long" }, { api });
    await expect(say(api)).rejects.toThrow("prompt is too long");
    expect((await session.close()).fault).toBeUndefined();
  });
});

test("a provider that hangs until the subject is stopped is at fault", async () => {
  const { say, session } = await gateway({ fail: "hang" });
  await expect(say("openai", {}, { timeout: 1500 })).rejects.toThrow();
  expect((await session.close()).fault?.message).toContain("sent nothing");
});

describe("by the clock", () => {
  const turn = (from, to, kind, { text = "q", silent = to - from, waited = 0, stopped = false } = {}) => ({
    from: from * 1000,
    to: to * 1000,
    waited: waited * 1000,
    stopped,
    asked: { request: { input: text } },
    last: kind && {
      call: kind === "answered" ? { stop: "end" } : { failure: { kind } },
      silence: { longest: silent, last: silent },
    },
  });
  const earlier = (seconds) => turn(0, seconds, "answered", { text: "first" });

  test.each([
    ["time ran out during an ordinary call", [earlier(8), turn(290, 300, "abandoned")], 300, false],
    ["time ran out while a long answer flowed", [turn(0, 30, "abandoned", { silent: 0.1 })], 30, false],
    ["a quick subject left a call behind", [turn(0, 0.2, "abandoned")], 0.2, false],
    ["a limit cut a slow call short", [turn(0, 30, "abandoned", { stopped: true })], 30, false],
    ["a call hung for most of the trial", [turn(0.3, 2, "abandoned")], 2, true],
    ["a call hung for a minute, late in the trial", [earlier(30), turn(530, 600, "abandoned")], 600, true],
    ["a quick model went quiet", [earlier(0.2), turn(22, 30, "abandoned")], 30, true],
    ["the subject gave up three times", [0, 3, 6].map((at) => turn(at, at + 2, "abandoned")), 8, true],
    ["the subject gave up in the lab's queue", [turn(0, 10, undefined, { waited: 10 })], 10, true],
    ["a hung call was made good", [turn(0, 70, "abandoned"), turn(70, 71, "answered")], 71, false],
    ["the same question was answered only before", [turn(0, 1, "answered"), turn(2, 3, "provider")], 3, true],
    ["the same question was answered beside it", [turn(0, 1, "provider"), turn(0, 2, "answered")], 3, true],
  ])("%s", (_, turns, seconds, isFault) => {
    expect(blame(turns, seconds, "crashed") !== undefined).toBe(isFault);
  });

  test("a call that is in the lab's queue when time runs out is no excuse", () => {
    expect(blame([earlier(1), turn(1, 11, undefined, { waited: 10 })], 5, "out-of-time")).toBeUndefined();
  });

  test("a queued call that the subject did without, as it went on to its end, is no fault", () => {
    const turns = [turn(0, 3, undefined, { waited: 3 }), earlier(2)];
    expect([blame(turns, 2, "completed"), blame(turns, 2, "crashed")?.code]).toEqual([undefined, "provider-failed"]);
  });
});
