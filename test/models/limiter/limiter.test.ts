import { expect, onTestFinished, test, vi } from "vitest";
import { Allowance } from "../../../models/limiter/allowance.ts";
import { Limiter } from "../../../models/limiter/limiter.ts";
import { provider } from "../setup.ts";

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const latency = 1500;

/** Each takes a call, and says whether it answered it. */
const providers = {
  slots(count: () => number) {
    let flying = 0;
    return async () => {
      if (flying >= count()) return false;
      flying++;
      await sleep(latency);
      flying--;
      return true;
    };
  },
  bucket(perMinute) {
    let [tokens, at] = [perMinute, performance.now()];
    return async () => {
      tokens = Math.min(perMinute, tokens + ((performance.now() - at) * perMinute) / 60_000);
      at = performance.now();
      if (tokens < 1) return false;
      tokens--;
      await sleep(latency);
      return true;
    };
  },
  /** Its first call also loads the model. */
  queue(slots, loading = 0) {
    const free = Array(slots).fill(performance.now() + loading);
    return async () => {
      const end = Math.max(free.shift(), performance.now()) + latency;
      free.push(end);
      await sleep(end - performance.now());
      return true;
    };
  },
};

/** Makes the calls in simulated time. `served` has each call's milliseconds, as a trial's clock would count them. */
async function simulate(calls, makeProvider) {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const [limiter, ask, start] = [new Limiter(), makeProvider(), performance.now()];
  const served = [];
  let [left, refused] = [calls, 0];
  const work = async () => {
    while (left-- > 0) {
      for (let isRetry = false; ; isRetry = true) {
        const slot = await limiter.slot(undefined, isRetry);
        const isAnswered = await ask();
        const milliseconds = slot.release(isAnswered ? { kind: "answered", work: 1 } : { kind: "refused" });
        if (isAnswered) served.push(milliseconds);
        if (isAnswered) break;
        refused++;
        await sleep(500);
      }
    }
  };
  const done = Promise.all(Array.from({ length: 200 }, work));
  await vi.runAllTimersAsync();
  await done;
  return { seconds: (performance.now() - start) / 1000, refused: refused / (calls + refused), served, limiter };
}

test.each([
  ["64 calls at a time", 2000, () => providers.slots(() => 64), 46.9],
  ["3 calls at a time", 300, () => providers.slots(() => 3), 150],
  ["300 calls a minute", 1000, () => providers.bucket(300), 141.5],
  ["4 at a time, with the rest queued", 400, () => providers.queue(4), 150],
])("a limit of %s is found", async (_, calls, makeProvider, least) => {
  const { seconds, refused } = await simulate(calls, makeProvider);
  expect(seconds / least).toBeLessThan(1.25);
  expect(refused).toBeLessThan(0.1);
});

test("a limit that is raised is found again", async () => {
  const { limiter } = await simulate(1500, () => {
    const raised = performance.now() + 30_000;
    return providers.slots(() => (performance.now() < raised ? 4 : 40));
  });
  expect(limiter.limit).toBeGreaterThan(35);
});

test("refusals that come at any speed do not slow the calls to a crawl", async () => {
  let seed = 1;
  const { seconds } = await simulate(1000, () => async () => {
    seed = (seed * 48271) % 2147483647;
    if (seed % 10 === 0) return false;
    await sleep(latency);
    return true;
  });
  // Eight at a time would take 188.
  expect(seconds).toBeLessThan(125);
});

test.each([1, 2, 4])("the queue of a server with %i slots is not counted as a call's time", async (slots) => {
  const { served } = await simulate(300, () => providers.queue(slots));
  expect(Math.max(...served)).toBeLessThan(1.1 * latency);
});

test("a slow call to a server that queues nothing keeps all its time", async () => {
  let calls = 0;
  const { served } = await simulate(600, () => {
    const take = providers.slots(() => 40);
    return async () => {
      const isAnswered = await take();
      if (isAnswered && ++calls % 4 === 0) await sleep(1000);
      return isAnswered;
    };
  });
  expect(served.filter((milliseconds) => milliseconds === 2500).length).toBeGreaterThanOrEqual(148);
});

test.each([1500, 10_000])("a server with one slot is found out, though it takes %i ms to load", async (loading) => {
  const { served } = await simulate(100, () => providers.queue(1, loading));
  expect(Math.max(...served.slice(8))).toBeLessThan(1.1 * latency);
  expect(Math.max(...served.slice(2))).toBeLessThan(2.1 * latency);
});

test("a provider that only ever answers 429 is given up after a little over a minute", async () => {
  const { models, model } = await provider({ status: 429 });
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now");
  onTestFinished(() => clock.mockRestore());
  let ahead = 0;
  clock.mockImplementation(() => now() + ahead);
  const request = { role: "default", model, endpoint: "chat", body: {} };
  const { attempts } = await models.send(request, (slot) => {
    if (slot) ahead += 40_000;
  });
  expect(attempts.map(({ passing }) => passing)).toEqual([true, true, false]);
});

test("a provider that refuses more calls while it works on a long one is not given up", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const limiter = new Limiter();
  await limiter.slot(undefined, false);
  for (const _ of [1, 2, 3]) {
    await vi.advanceTimersByTimeAsync(69_000);
    (await limiter.slot(AbortSignal.timeout(1000), true)).release({ kind: "refused" });
  }
  expect(limiter.isHopeless).toBe(false);
});

test("under a budget, only as many calls and trials are under way as it can pay for", () => {
  const allowance = new Allowance();
  allowance.called(0.25);
  expect(allowance.within(undefined).calls).toBe(Infinity);
  expect(allowance.within(100)).toEqual({ calls: 400, trials: 4 });
  for (let trial = 0; trial < 20; trial++) allowance.tried(5);
  expect([allowance.within(100), allowance.within(0.1)]).toEqual([
    { calls: 400, trials: 20 },
    { calls: 1, trials: 1 },
  ]);
});
