import { type Notice, Outbox } from "../../archive/notices/outbox.ts";
import type { Handover, Stall } from "../../archive/ticks.ts";
import { whyIdle } from "../../reports/status/funnel.ts";
import type { Status } from "../../studies/status.ts";
import { type Problem, placeText } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import type { Settings } from "../../workspace/settings/settings.ts";
import { hour } from "../../workspace/time.ts";
import type { Moment } from "../chores/chore.ts";
import type { Tick } from "../tick.ts";
import type { Turn } from "./due.ts";

/** Twelve ticks: longer than most outages, and short enough to be told by morning. */
const stuckHours = 6;
const idleHours = 72;

interface Ticked extends Pick<Tick, "studies" | "chores"> {
  due: readonly Status[];
  before: Handover | undefined;
  /** Absent if the settings could not be read. */
  moment: Moment | undefined;
}

/** What the next tick needs to know. Each stall is queued to be told, once: an old one must not hide a new one. */
export function handOver(ticked: Ticked): Handover {
  const { studies, before, moment } = ticked;
  const now = new Date().toISOString();
  const stuck = stuckSteps(ticked, now);
  const hasRun = studies.some((turn) => troubleOf(turn) === undefined);
  const busy = !hasRun && moment?.settings.drafting ? (before?.busy ?? now) : now;
  const isOlder = (since: string, hours: number): boolean => Date.parse(now) - Date.parse(since) >= hours * hour;

  // A lab has stalled if a step keeps failing, or if it is set to draft studies and has long run none.
  const stalls = Object.entries(stuck)
    .filter(([, { since }]) => isOlder(since, stuckHours))
    .sort(([, a], [, b]) => Date.parse(a.since) - Date.parse(b.since))
    .map(([step, { since, message }]) => ({ step, since, message: `The step "${step}" keeps failing. ${message}` }));
  if (moment && isOlder(busy, idleHours)) {
    stalls.push({ step: "", since: busy, message: `No study has run since then. ${whyIdle(moment)}` });
  }
  for (const { step, since, message } of stalls) {
    const text = `The lab has been stalled since ${since}. ${message}`;
    if (moment) queueNotice(moment.lab, moment.settings, { key: `stalled/${since}/${step}`, kind: "stalled", text });
  }
  const [stall = null] = stalls.map(({ since, message }): Stall => ({ since, message }));
  return { stuck, busy, stall, yielded: studies.find(({ state }) => state === "yielded")?.study };
}

/** The steps that failed in this tick, and the stuck studies that got no turn. */
function stuckSteps({ studies, chores, due, before }: Ticked, now: string): Handover["stuck"] {
  const troubles = new Map([
    ...studies.map((turn) => [`study ${turn.study}`, troubleOf(turn)] as const),
    ...chores.map((result) => [result.chore, "problem" in result ? placed(result.problem) : undefined] as const),
  ]);
  const waiting = due.map(({ study }) => `study ${study}`).filter((step) => !troubles.has(step));
  const stuck = Object.fromEntries(Object.entries(before?.stuck ?? {}).filter(([step]) => waiting.includes(step)));
  for (const [step, message] of troubles) {
    if (message !== undefined) stuck[step] = { since: before?.stuck[step]?.since ?? now, message };
  }
  return stuck;
}

function placed({ at, message }: Problem): string {
  return at ? `${placeText(at)}: ${message}` : message;
}

function troubleOf(turn: Turn): string | undefined {
  if (turn.state === "paused") return turn.pause.message;
  return turn.state === "refused" ? turn.problem.message : undefined;
}

/** For what no log shows by itself. A key that was queued before is ignored. */
export function queueNotice(lab: Lab, settings: Settings, notice: Notice): void {
  if (settings.notify) new Outbox(lab).queue([notice]);
}
