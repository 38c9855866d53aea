import { afterEach, expect, test, vi } from "vitest";
import { repeat } from "../../../runner/tick/daemon.ts";

afterEach(() => vi.useRealTimers());

test("the timer ticks every 30 minutes, and never while a tick is running", async () => {
  vi.useFakeTimers({ now: new Date("2030-01-01T00:10:00Z") });
  const minutes = [50, 1, 1].values();
  const starts = [];
  const stop = new AbortController();
  const done = repeat(() => {
    starts.push(new Date().toISOString().slice(11, 16));
    return new Promise((resolve) => setTimeout(resolve, minutes.next().value * 60_000 + 1000));
  }, stop.signal);
  await vi.advanceTimersByTimeAsync(115 * 60_000);
  stop.abort();
  await done;
  expect(starts).toEqual(["00:10", "01:30", "02:00"]);
});
