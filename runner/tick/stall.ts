import { type Notice, Outbox } from "../../archive/outbox.ts";
import type { Handover, Stall } from "../../archive/ticks.ts";
import { type Problem, placeText } from "../../common/errors.ts";
import { hour } from "../../common/time.ts";
import type { Lab } from "../../lab/lab.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import { whyIdle } from "../../reports/status/funnel.ts";
import type { Status } from "../../studies/status.ts";
import type { StudyResult } from "./due.ts";
import type { Tick } from "./result.ts";
import type { TickContext } from "./task.ts";

/** Twelve ticks: longer than most outages, and short enough to be told by morning. */
const stuckHours = 6;
const idleHours = 72;

interface Ticked extends Pick<Tick, "studies" | "chores"> {
  due: readonly Status[];
  before: Handover | undefined;
  /** Absent if the settings could not be read. */
  context: TickContext | undefined;
}

/** What the next tick needs to know. Each stall is queued to be told, once: an old one must not hide a new one. */
export function handOver(ticked: Ticked): Handover {
  const { studies, before, context } = ticked;
  const now = new Date().toISOString();
  const stuck = stuckSteps(ticked, now);
  const hasRun = studies.some((advanced) => troubleOf(advanced) === undefined);
  const busy = !hasRun && context?.settings.drafting ? (before?.busy ?? now) : now;
  const isOlder = (since: string, hours: number): boolean => Date.parse(now) - Date.parse(since) >= hours * hour;

  // A lab has stalled if a step keeps failing, or if it is set to draft studies and has long run none.
  const stalls = Object.entries(stuck)
    .filter(([, { since }]) => isOlder(since, stuckHours))
    .sort(([, a], [, b]) => Date.parse(a.since) - Date.parse(b.since))
    .map(([step, { since, message }]) => ({ step, since, message: `The step "${step}" keeps failing. ${message}` }));
  if (context && isOlder(busy, idleHours)) {
    stalls.push({ step: "", since: busy, message: `No study has run since then. ${whyIdle(context)}` });
  }
  for (const { step, since, message } of stalls) {
    const text = `The lab has been stalled since ${since}. ${message}`;
    if (context) queueNotice(context.lab, context.settings, { key: `stalled/${since}/${step}`, kind: "stalled", text });
  }
  const [stall = null] = stalls.map(({ since, message }): Stall => ({ since, message }));
  return { stuck, busy, stall, yielded: studies.find(({ state }) => state === "yielded")?.study };
}

/** The steps that failed in this tick, and the stuck studies that it did not reach. */
function stuckSteps({ studies, chores: tasks, due, before }: Ticked, now: string): Handover["stuck"] {
  const troubles = new Map([
    ...studies.map((advanced) => [`study ${advanced.study}`, troubleOf(advanced)] as const),
    ...tasks.map((result) => [result.chore, "problem" in result ? placed(result.problem) : undefined] as const),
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

function troubleOf(advanced: StudyResult): string | undefined {
  if (advanced.state === "paused") return advanced.pause.message;
  return advanced.state === "refused" ? advanced.problem.message : undefined;
}

/** For what no log shows by itself. A key that was queued before is ignored. */
export function queueNotice(lab: Lab, settings: Settings, notice: Notice): void {
  if (settings.notify) new Outbox(lab).queue([notice]);
}
