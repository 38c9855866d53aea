import { existsSync } from "node:fs";
import { join } from "node:path";
import { readEnds } from "../../archive/read-marks.ts";
import { type Pulse, pulseOf } from "../../archive/ticks.ts";
import { checkedStatuses, type Status } from "../../studies/status.ts";
import { LabError } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import type { Funnel } from "./funnel.ts";

export interface Overview extends Omit<Pulse, "stuck"> {
  /** Findings that nobody has opened, the oldest first. */
  unread: { study: string; verdict: string; since: string }[];
  /** What only a person can move on. */
  waiting: { what: string; since: string }[];
  studies: Status[];
  /** Null in a lab that has neither failures nor ideas. */
  funnel: Funnel | null;
  month_dollars: number | null;
  /** Null if there is none, or if nothing was ever spent. */
  month_budget: number | null;
}

/** Where a lab stands. It loads no code for the parts that this lab does not use. */
export async function overviewOf(lab: Lab, now: Date): Promise<Overview> {
  const has = (...paths: string[]): boolean => paths.some((path) => existsSync(join(lab, path)));
  const studies = await checkedStatuses(lab);
  const read = readEnds(lab);
  const unread = studies
    .flatMap(({ study, verdict, since }) =>
      verdict && since && read.get(study) !== since ? [{ study, verdict, since }] : [],
    )
    .sort((a, b) => Date.parse(a.since) - Date.parse(b.since));
  const loop = has("archive/failures.jsonl", "archive/ideas.jsonl") ? await import("./funnel.ts") : undefined;
  const outbound = has("handoffs", "archive/notices.jsonl") ? await import("./waiting.ts") : undefined;
  const running = studies.flatMap(({ state, since }) => (state === "under-way" && since ? [since] : []));
  const { stuck, ...pulse } = pulseOf(lab, now, running.sort().at(-1));
  // A study's trouble and a notice's have lines of their own.
  const failing = Object.entries(stuck)
    .filter(([step]) => !/^(study |notify$)/.test(step) && !pulse.stall?.message.includes(`"${step}"`))
    .map(([step, { since, message }]) => ({ what: `The step "${step}" is failing. ${message}`, since }));
  return {
    unread,
    waiting: [...failing, ...(outbound?.waitingOutbound(lab) ?? []), ...(loop?.waitingDrafts(lab) ?? [])],
    studies,
    funnel: loop?.funnelOf(lab) ?? null,
    month_dollars: has("spending") ? new (await import("../../models/ledger.ts")).Ledger(lab).spent() : null,
    month_budget: has("spending") ? await budgetOf(lab) : null,
    ...pulse,
  };
}

async function budgetOf(lab: Lab): Promise<number | null> {
  const { readSettings } = await import("../../workspace/settings/settings.ts");
  try {
    return readSettings(lab).budget.month ?? null;
  } catch (error) {
    // Broken settings must not hide the studies.
    if (error instanceof LabError) return null;
    throw error;
  }
}
