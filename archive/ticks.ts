import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { hour, monthOf } from "../common/time.ts";
import type { Lab } from "../lab/lab.ts";
import { Log } from "../lab/storage/log.ts";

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
  /** When the loop was last seen running a study, or with no reason to. */
  busy: string;
  stall: Stall | null;
}

/** A step is a study or a task. `chose` is written first, so a tick that was killed still shows what it was at. */
export type TickEvent =
  | { type: "chose"; step: string; why: string }
  | { type: "did"; step: string; result: string }
  | ({ type: "ticked"; idle?: true } & Handover);

export interface Pulse {
  last_tick: string | null;
  stall: Stall | null;
  stuck: Handover["stuck"];
}

export function ticksFolder(lab: Lab): string {
  return join(lab, "ticks");
}

/** One log for each month, so that none grows without end. */
export function tickLog(lab: Lab, now: Date): Log<TickEvent> {
  mkdirSync(ticksFolder(lab), { recursive: true });
  return new Log<TickEvent>(join(ticksFolder(lab), `${monthOf(now)}.jsonl`), () => {});
}

interface Last {
  /** When a tick last did anything. */
  at?: string;
  /** From the last tick that ended. */
  handover?: Handover;
  /** When the first tick after that one began. */
  begun?: string;
}

export function lastTick(lab: Lab): Last {
  const folder = ticksFolder(lab);
  const months = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".jsonl")) : [];
  let later: Last = {};
  for (const month of months.sort().reverse()) {
    let last: Last = {};
    new Log<TickEvent>(join(folder, month), (event) => {
      const { at } = event;
      last = event.type === "ticked" ? { at, handover: event } : { ...last, at, begun: last.begun ?? at };
    }).catchUp();
    later = { at: later.at ?? last.at, handover: last.handover, begun: last.begun ?? later.begun };
    if (later.handover) break;
  }
  return later;
}

/** Four missed ticks. */
const silentHours = 2;

/** `moved` is when a study last wrote anything: one long trial may outlast several ticks. */
export function readPulse(lab: Lab, now: Date, moved = ""): Pulse {
  const { at, handover, begun } = lastTick(lab);
  const silence = (time: string | undefined, message: string): Stall | undefined => {
    const since = time && (moved > time ? moved : time);
    return since && now.getTime() - Date.parse(since) > silentHours * hour ? { since, message } : undefined;
  };
  const stall =
    silence(at, "No tick has run since then. Is the timer on? `lab daemon --print` helps to set one up.") ??
    silence(begun, "No tick has come to its end since then. The log in ticks/ shows where each stopped.");
  return { last_tick: at ?? null, stall: stall ?? handover?.stall ?? null, stuck: handover?.stuck ?? {} };
}
