import { once } from "node:events";
import cron from "node-cron";

/**
 * Calls `tick` now and then on the schedule, never while one is running, until the signal aborts. It resolves once
 * the tick in progress has stopped. `tick` must not reject.
 */
export async function repeat(tick: () => Promise<void>, signal: AbortSignal, schedule = "*/30 * * * *"): Promise<void> {
  let running: Promise<void> | undefined;
  // node-cron's own `noOverlap` would not cover the first tick, which it does not start.
  const tickAlone = (): void => {
    running ??= tick().finally(() => {
      running = undefined;
    });
  };
  const task = cron.schedule(schedule, tickAlone, { timezone: "UTC" });
  // After a sleep or a stall, the slot that was missed is due at once.
  task.on("execution:missed", tickAlone);
  tickAlone();
  if (!signal.aborted) await once(signal, "abort");
  await task.destroy();
  await running;
}
