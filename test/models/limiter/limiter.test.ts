import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Allowance } from "../../../models/limiter/allowance.ts";
import { Limiter } from "../../../models/limiter/limiter.ts";
import { long } from "../../lab.ts";
import { provider } from "../setup.ts";
import { bucket, fixed, flaky, latency, queue, simulate, sliding, slots } from "./simulation.ts";

const run = (calls, server, options = {}) => simulate(new Limiter(), calls, server, options);

/** The mean seconds of three seeds. */
async function meanSeconds(calls, makeServer, options = {}) {
  let total = 0;
  for (const seed of [1, 2, 3]) total += (await run(calls, makeServer(seed), { ...options, seed })).seconds;
  return total / 3;
}

test.each([
  ["64 calls at a time", 2000, slots(64), 46.9],
  ["3 calls at a time", 300, slots(3), 150],
  ["64 at a time, with the rest queued", 2000, queue(64), 46.9],
  ["44 at a time, with the rest queued", 2000, queue(44), 68.2],
  ["4 at a time, with the rest queued", 400, queue(4), 150],
])("a limit of %s is found", async (_, calls, server, least) => {
  const { seconds, refused } = await run(calls, server);
  expect(seconds / least).toBeLessThan(1.2);
  expect(refused).toBeLessThan(0.1);
});

describe.each([false, true])("with retry-after: %s", (retryAfter) => {
  test.each([
    ["20 a minute, refilled evenly", 300, () => bucket(20), 841.5],
    ["300 a minute, refilled evenly", 1000, () => bucket(300), 141.5],
    ["15 in any minute", 200, () => sliding(15), 781.5],
    ["120 in any minute", 600, () => sliding(120), 241.5],
    ["40 in each minute", 300, () => fixed(40, 45_000), 376.5],
  ])("a limit of %s is found", async (_, calls, makeServer, least) => {
    const { seconds, refused } = await run(calls, makeServer(), { retryAfter });
    expect(seconds / least).toBeLessThan(1.15);
    expect(refused).toBeLessThan(0.1);
  });
});

long("over several seeds (skipped without LAB_TEST_LONG)", () => {
  test.each([
    ["refuses", slots],
    ["queues", queue],
  ])("a runner whose timers fire 100 ms late fills a provider that %s", async (_, kind) => {
    expect(await meanSeconds(2000, () => kind(64), { stall: 100 })).toBeLessThan(1.5 * 46.9);
  });

  test.each([
    ["refuses", slots],
    ["queues", queue],
  ])("calls of unequal lengths fill a provider that %s", async (_, kind) => {
    expect(await meanSeconds(2000, () => kind(64), { varies: true })).toBeLessThan(1.4 * 46.9);
  });

  test.each([
    [0.1, 1.35],
    [0.3, 1.5],
  ])("refusing %f of the requests at random costs little", async (share, times) => {
    expect(await meanSeconds(2000, (seed) => flaky(share, slots(64), seed))).toBeLessThan(times * 46.9);
  });
});

test("a limit that is raised is found again", async () => {
  const limiter = new Limiter();
  const server = slots((now) => (now < 30_000 ? 4 : 40));
  await simulate(limiter, 1500, server);
  expect(limiter.limit).toBeGreaterThan(35);
});

test.each([10_000, 45_000, 65_000])("an outage of %i ms is not kept as a limit", async (outage) => {
  const server = slots((now) => (now > 3000 && now < 3000 + outage ? 0 : 64));
  expect((await run(2000, server)).seconds).toBeLessThan(outage / 1000 + 90);
});

test.each([1, 2, 4])("the queue of a server with %i slots is not counted as a call's time", async (count) => {
  const { served } = await run(300, queue(count));
  expect(Math.max(...served)).toBeLessThan(1.1 * latency);
});

test("a slow call to a server that queues nothing keeps all its time", async () => {
  const server = slots(40);
  let calls = 0;
  const { served } = await run(600, (now, takes) => {
    const { end, closed } = server(now, takes);
    return { closed, end: end && end + (++calls % 4 === 0 ? 1000 : 0) };
  });
  expect(served.filter((milliseconds) => milliseconds > 2499).length).toBeGreaterThanOrEqual(148);
});

test.each([1500, 10_000])("a server with one slot is found out, though it takes %i ms to load", async (loading) => {
  const { served } = await run(100, queue(1, loading));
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
