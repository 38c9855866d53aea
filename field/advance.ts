import { relative } from "node:path";
import type { Handoff } from "../archive/handoffs/handoffs.ts";
import { InputError, placeText } from "../common/errors.ts";
import { day } from "../common/time.ts";
import type { Lab } from "../lab/lab.ts";
import type { Settings } from "../lab/settings/settings.ts";
import { LeakGuard } from "../secrets/leaks/guard.ts";
import type { Release } from "./check.ts";
import type { CheckState, FieldEvent, FieldLog } from "./checks.ts";
import type { Production } from "./conversation.ts";
import { takeLook } from "./look.ts";
import { type Blocked, obstacleIn } from "./obstacles.ts";
import { type Period, periodOf, summaryIn } from "./period.ts";
import { readProduction } from "./production.ts";
import { loadShipped, shipsModel, withReleases } from "./releases.ts";

/** How long after the last look's date the tick keeps trying to take it. */
const graceDays = 14;

const after = ({ shipped }: Pick<Release, "shipped">, days: number): string =>
  new Date(Date.parse(shipped) + days * day).toISOString();

/** Fixes the release's time, and the plan in the version of the protocol that was handed off. */
export function startCheck(lab: Lab, log: FieldLog, task: Handoff): void {
  const { id: handoff, study, shipped } = task;
  if (!shipped || log.knows(handoff)) return;
  const { protocol, registered } = loadShipped(lab, task);
  const plan = protocol.field;
  const release = { handoff, study, release: shipped.release, shipped: new Date(shipped.on).toISOString(), registered };
  log.append(() => {
    if (log.knows(handoff)) return [];
    if (!plan) return [{ type: "check-unregistered", handoff }];
    return [{ type: "check-started", ...release, plan, next: after(release, plan.looks[0] ?? 0) }];
  });
}

/**
 * Takes the looks that are due, in order. The registration fixes each one's periods, so the day on which this runs
 * changes no verdict. Gives the error if the data can't be read.
 */
export function advanceCheck(
  lab: Lab,
  settings: Settings,
  log: FieldLog,
  task: Handoff,
  now: Date,
): InputError | undefined {
  const { id } = task;
  const state = log.states.get(id);
  if (!state || state.check.final) return undefined;
  const { plan } = state.check;
  const taken = (): number => state.check.look?.number ?? 0;
  const due = plan.looks.filter((days) => Date.parse(after(state.check, days)) <= now.getTime()).length;
  if (due <= taken() && (due > 0 || state.baseline)) return undefined;

  const guard = new LeakGuard(settings);
  const block = (blocked: Blocked): void =>
    log.append(() => blocking(state, due, { ...blocked, detail: guard.mask(blocked.detail) }, now));
  const measures = [plan.measure, ...plan.projections.map(({ measure }) => measure)];
  let production: Production;
  try {
    production = readProduction(lab, settings, plan.from, { measures });
    if (production.unread.has(plan.measure)) throw production.unread.get(plan.measure);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const { at, message, hint = "" } = error.problem;
    const place = at ? `${placeText({ ...at, file: relative(lab, at.file) })}: ` : "";
    block({ reason: "unreadable", detail: `${place}${message} ${hint}`.trim() });
    return error;
  }

  const release = Date.parse(state.check.shipped);
  const period = (days: number): Period => {
    // A measure with a cell that can't be read is left out whole: the other cells may not be typical.
    const readable = measures.filter((name) => !production.unread.has(name));
    return periodOf(production.conversations, release, days, readable, (label) => guard.mask(label));
  };
  const shortest = period(-(plan.looks[0] ?? 0));
  let blocked = obstacleIn(shortest, plan.measure);
  if (!blocked && due === 0) {
    log.append(() => (state.baseline ? [] : [{ type: "baseline-kept", handoff: id, before: shortest }]));
  }
  for (let number = taken() + 1; number <= due && !state.check.final; number++) {
    const days = plan.looks[number - 1] ?? 0;
    const earlier = plan.looks.slice(0, number).map((length) => period(-length));
    const before = fullest([...earlier, state.baseline ?? shortest], plan.measure);
    const found = takeLook(plan, number, before, period(days), shipsModel(lab, task));
    blocked = "reason" in found ? found : undefined;
    if ("reason" in found) continue;
    const look = withReleases(lab, state.check, found);
    look.notes = production.notes.map((note) => guard.mask(note));
    for (const projection of look.projections) {
      const problem = production.unread.get(projection.measure)?.problem;
      if (problem && "detail" in projection) projection.detail = guard.mask(`${problem.message} ${problem.hint}`);
    }
    const later = plan.looks[number];
    const next = look.verdict === "too-early" && later !== undefined ? after(state.check, later) : null;
    log.append(() => (state.check.final || taken() >= number ? [] : [{ type: "look-taken", handoff: id, look, next }]));
  }
  if (blocked) block(blocked);
  return undefined;
}

/** The usable period with the most conversations, whatever they say; the first if none is usable. */
function fullest(periods: Period[], measure: string): Period {
  const size = (period: Period): number => (obstacleIn(period, measure) ? -1 : summaryIn(period, measure).size);
  return periods.reduce((best, period) => (size(period) > size(best) ? period : best));
}

/** A blocked look is tried daily. Before the first is due, `number` is 0, and this only warns. */
function blocking({ check }: CheckState, number: number, { reason, detail }: Blocked, now: Date): FieldEvent[] {
  const { looks } = check.plan;
  const tomorrow = Math.floor((now.getTime() - Date.parse(check.shipped)) / day) + 1;
  const hasLapsed = tomorrow > (looks.at(-1) ?? 0) + graceDays;
  const next = hasLapsed ? null : after(check, number === 0 ? (looks[0] ?? 0) : tomorrow);
  const isStale = check.final || (check.look?.number ?? -1) >= number;
  if (isStale || (check.detail === detail && check.next === next)) return [];
  return [{ type: "look-blocked", handoff: check.handoff, number, reason, detail, next }];
}
