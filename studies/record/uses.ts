import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Lab } from "../../lab/lab.ts";
import { Log } from "../../lab/storage/log.ts";
import { armNamed, type Case, candidates, type Protocol, type Stage } from "../../protocols/protocol.ts";
import { casesRun, stageRunsOf } from "../schedule/schedule.ts";
import type { Study } from "../study.ts";
import type { GateOutcome } from "./try.ts";

/** Kept outside the study's folder, so that deleting a study does not hide that it ran. */
export interface Use {
  type: "cases-used";
  study: string;
  /** When it was registered, which tells it from a deleted study with the same id. */
  registered: string;
  comparisons: string[];
  /** Fingerprints, between spaces. */
  cases: string;
  objection?: GateOutcome;
}

function fingerprint(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 10);
}

/** A case is its input, whatever its id, labels, letter case or spacing. */
export function casesOf(protocol: Protocol, stage: Stage): string[] {
  const of = ({ input, workspace }: Case): string => fingerprint([input.toLowerCase().replace(/\s+/g, ""), workspace]);
  return casesRun(protocol, stage).map(of);
}

/** What an arm and its reference run, whatever they are named. A longer time limit makes no new question. */
export function comparisonOf(protocol: Protocol, name: string): string {
  const { against, changes } = armNamed(protocol, name);
  const isAboutLimits = changes.some((change) => change.startsWith("limits."));
  return fingerprint(
    [name, against ?? name].map((side) => {
      const { limits, models, ...subject } = armNamed(protocol, side).subject;
      return [subject, Object.values(models).map(({ alias: _, ...model }) => model), isAboutLimits && limits];
    }),
  );
}

function openUses(lab: Lab): { log: Log<Use>; uses: Use[] } {
  const uses: Use[] = [];
  const log = new Log<Use>(join(lab, "archive", "cases.jsonl"), (event) => {
    if (event.type === "cases-used") uses.push(event);
  });
  return { log: log.catchUp(), uses };
}

/** A use for each stage that has started, or that a block keeps from starting. */
export function usesBy(study: Study, objection?: GateOutcome): Use[] {
  const { id, protocol, state } = study;
  const comparisons = candidates(protocol).map((arm) => comparisonOf(protocol, arm));
  const stages = objection === "blocked" ? protocol.stages : stageRunsOf(study).map(({ stage }) => stage);
  return stages.map((stage) => ({
    type: "cases-used",
    study: id,
    registered: state.registered?.at ?? "",
    comparisons,
    cases: casesOf(protocol, stage).sort().join(" "),
    objection,
  }));
}

/** Called before a stage's trials run, and before a gate's objection is recorded. */
export function noteUse(study: Study, objection?: GateOutcome): void {
  const { log, uses } = openUses(study.lab);
  const key = ({ study, registered, comparisons, cases, objection }: Use): string =>
    [study, registered, comparisons, cases, objection].join();
  log.append(() => {
    const noted = new Set(uses.filter((use) => use.study === study.id).map(key));
    return usesBy(study, objection).filter((use) => !noted.has(key(use)));
  });
}

export function readUses(lab: Lab): Use[] {
  return openUses(lab).uses;
}
