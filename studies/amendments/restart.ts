import { isDeepStrictEqual as same } from "node:util";
import { armIn } from "../../protocols/lookup.ts";
import type { Protocol, Stage } from "../../protocols/protocol.ts";
import { type StageState, type State, versionOf } from "../record/state.ts";
import { plannedTrials, stageRunsOf } from "../schedule/schedule.ts";
import { atVersion } from "./final-verdict.ts";
import { designOf } from "./fold.ts";
import { serves, stageIn } from "./keep.ts";

// `lab verify` assesses each recorded amendment again by these rules, so they never change within a method.

/** A stage can be restarted until this share of its trials has begun. */
const earlyShare = 1 / 5;

/**
 * Whether an amendment only corrects a setting in all arms alike, early in a stage whose results the lab has not
 * shown. Such a stage starts again, once in a study, and its earlier trials don't limit the verdict.
 */
export function isRestart(state: State, next: Protocol): boolean {
  const latest = versionOf(state, state.latest);
  const { protocol } = latest;
  const hasHadChance = state.amendments.some(({ kind, substantive }) => substantive && kind !== "planned");
  if (protocol.method === 1 || hasHadChance || !same(apartFromSettings(protocol), apartFromSettings(next)))
    return false;

  const stageRuns = stageRunsOf(atVersion(state, state.latest));
  const open = stageRuns.at(-1);
  const isKept = ({ id }: Stage): boolean => {
    const stage = stageIn(next, id);
    return stage !== undefined && serves(latest, next, stage);
  };
  if (!open || open.state.decision || isKept(open.stage)) return false;
  // A stage that was decided has been read, and would get a second chance.
  if (open.before.some(({ stage }) => stage.role !== "pilot" && !isKept(stage))) return false;
  if (open.state.trials.size > plannedTrials(protocol, open.stage, open.tested) * earlyShare) return false;

  return protocol.stages.every((stage) => {
    const [first, ...others] = protocol.arms.map(({ name }) =>
      changedSettings(
        armIn(protocol, stage, name).subject,
        armIn(next, stageIn(next, stage.id) ?? stage, name).subject,
      ),
    );
    return others.every((each) => same(each, first));
  });
}

/** Whether a restart archived this stage's trials. */
export function isArchived(state: State, stage: StageState): boolean {
  return state.amendments.some(
    ({ kind, from }) =>
      kind === "restart" && !stage.decision && [...versionOf(state, from).stages.values()].includes(stage),
  );
}

function apartFromSettings(protocol: Protocol): object {
  return {
    ...designOf(protocol),
    arms: protocol.arms.map(({ subject: _, ...arm }) => arm),
    stages: protocol.stages.map(({ with: _, ...stage }) => stage),
  };
}

/** Each value that differs, by its path, with what it was and is. A file is known by its path. */
function changedSettings(before: unknown, after: unknown, path = ""): Map<string, unknown> {
  if (same(before, after)) return new Map();
  const [old, now] = [partsOf(before), partsOf(after)];
  if (!old || !now) return new Map([[path, [before, after]]]);
  const keys = [...new Set([...old.keys(), ...now.keys()])];
  return new Map(keys.flatMap((key) => [...changedSettings(old.get(key), now.get(key), `${path}/${key}`)]));
}

function partsOf(value: unknown): Map<string, unknown> | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  return new Map(Object.entries(value).map(([key, part]) => [(Array.isArray(value) && part?.path) || key, part]));
}
