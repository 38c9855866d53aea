import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Lab } from "../workspace/lab.ts";
import { Log } from "../workspace/storage/log.ts";

export interface Stall {
  since: string;
  message: string;
}

/** What one tick hands on to the next. */
export interface Handover {
  /** The steps that keep failing, by name. */
  stuck: Record<string, Stall>;
  /** The study that used up the tick's time. */
  yielded?: string;
  /** When the loop was last seen with a study to run, or with no reason to have one. */
  busy: string;
  stall: Stall | null;
}

/** A step is a study or a chore. `chose` is written first, so a tick that was killed still shows what it was at. */
export type TickEvent =
  | { type: "chose"; step: string; why: string }
  | { type: "did"; step: string; result: string }
  | ({ type: "ticked"; idle?: true } & Handover);

export interface Pulse {
  last_tick: string | null;
  stall: Stall | null;
}

export function ticksFolder(lab: Lab): string {
  return join(lab, "ticks");
}

/** One log for each month, so that none grows without end. */
export function tickLog(lab: Lab, now: Date): Log<TickEvent> {
  mkdirSync(ticksFolder(lab), { recursive: true });
  return new Log<TickEvent>(join(ticksFolder(lab), `${now.toISOString().slice(0, "YYYY-MM".length)}.jsonl`), () => {});
}

/** When a tick last did anything, and what the last one that ended handed on. */
export function lastTick(lab: Lab): { at: string | null; handover?: Handover } {
  const folder = ticksFolder(lab);
  const months = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".jsonl")) : [];
  let at: string | null = null;
  for (const month of months.sort().reverse()) {
    const last: ReturnType<typeof lastTick> = { at: null };
    new Log<TickEvent>(join(folder, month), (event) => {
      last.at = event.at;
      if (event.type === "ticked") last.handover = event;
    }).catchUp();
    at ??= last.at;
    if (last.handover) return { at, handover: last.handover };
  }
  return { at };
}

/** Four missed ticks. */
const silentHours = 2;

/** `moved` is when a study last wrote anything: one long trial may outlast several ticks. */
export function pulseOf(lab: Lab, now: Date, moved = ""): Pulse {
  const { at, handover } = lastTick(lab);
  const since = at && (moved > at ? moved : at);
  const isSilent = since && now.getTime() - Date.parse(since) > silentHours * 3_600_000;
  const message = "No tick has run since then. Is the timer on? `lab daemon --print` helps to set one up.";
  return { last_tick: at, stall: isSilent ? { since, message } : (handover?.stall ?? null) };
}
