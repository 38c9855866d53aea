import { InputError } from "../workspace/errors.ts";
import type { Recorded, TrialId } from "./events.ts";
import { mostStrikes, type StageState, type State, type TrialState, trialKey } from "./state.ts";

type StageEvent = Exclude<
  Extract<Recorded, { stage: string }>,
  { type: "stage-started" | "stage-kept" | "regime-broken" }
>;

export function applyToStage(stage: StageState, event: StageEvent): void {
  const trialOf = (id: TrialId): TrialState => {
    const key = trialKey(id);
    const trial = stage.trials.get(key) ?? { attempts: 0, serial: 0, settled: false, strikes: 0 };
    stage.trials.set(key, trial);
    return trial;
  };
  const settle = (id: TrialId, settled: boolean): void => {
    trialOf(id).settled = settled;
    if (settled) stage.streaks.delete(id.arm);
  };
  const noteAnswers = (answered: Record<string, string> = {}): void => {
    for (const [alias, name] of Object.entries(answered)) stage.answered.set(alias, name);
  };

  switch (event.type) {
    case "trial-ran": {
      const { stop, exit, signal, seconds, output, stderr, error, masked, models } = event;
      const run = { stop, exit, signal, seconds, output, stderr, error, masked, models };
      Object.assign(trialOf(event), { attempts: event.attempt, run, serial: ++stage.runs, values: undefined });
      trialOf(event).worker = event.worker;
      settle(event, stop !== "completed");
      noteAnswers(models?.answered);
      const opening = stage.openings.get(event.arm);
      const isCrash = stop === "crashed" || stop === "rejected";
      stage.openings.set(event.arm, isCrash && opening !== null ? [...(opening ?? []).slice(-9), run] : null);
      break;
    }
    case "trial-graded": {
      const trial = trialOf(event);
      trial.values = { ...trial.values, ...event.values };
      trial.stale = undefined;
      if (event.remark) trial.remark = event.remark;
      settle(event, !event.partial);
      break;
    }
    case "trial-spoilt":
      trialOf(event).attempts = event.attempt;
      break;
    case "trial-judged":
      noteAnswers(event.judged.answered);
      break;
    case "judge-measured":
      stage.agreements.push({ outcome: event.outcome, agreed: event.agreed, examples: event.examples });
      noteAnswers(event.judged.answered);
      break;
    case "trial-faulted": {
      const { arm, fault: code, message, worker } = event;
      const trial = trialOf(event);
      // Another worker's faults may have been that worker's own.
      if (trial.fault && trial.fault.worker !== worker) Object.assign(trial, { strikes: 0, cleared: false });
      // A grader has had its tries already, on the folder that the subject left.
      const strikes = code === "grader-failed" ? mostStrikes : trial.strikes + 1;
      Object.assign(trial, { attempts: event.attempt, settled: false, fault: { code, message, worker }, strikes });
      if (!event.judging) trial.values = undefined;
      const faults = stage.faults.get(arm) ?? new Map();
      stage.faults.set(arm, faults.set(code, { count: (faults.get(code)?.count ?? 0) + 1, message }));
      stage.streaks.set(arm, (stage.streaks.get(arm) ?? 0) + 1);
      break;
    }
    case "control-passed":
      stage.streaks.delete(event.arm);
      for (const id of event.cleared) trialOf(id).cleared = true;
      for (const id of event.excused ?? []) trialOf(id).strikes = 0;
      break;
    case "trial-voided":
      Object.assign(trialOf(event), { void: true, settled: true });
      break;
    case "regime-held":
      stage.held = { at: event.at, through: event.through, regime: event.regime };
      break;
    case "stage-decided": {
      const { verdict, arms, comparisons, ranking } = event;
      stage.decision = { stage: event.stage, verdict, arms, comparisons, ranking };
      break;
    }
    default:
      throw unknownEvent(event satisfies never);
  }
}

/** Passing over an event could give a wrong verdict. */
export function unknownEvent({ type }: { type: string }): InputError {
  const message = `A study's record has an event "${type}", which this version of lab does not know.`;
  return new InputError({ code: "newer-format", message, hint: "Update lab." });
}

export function stageOf(state: State, id: string): StageState {
  const stage = state.stages.get(id);
  if (!stage) throw new Error(`the record names stage "${id}" before it starts`);
  return stage;
}

export function discardUnconfirmed(stage: StageState): number {
  let discarded = 0;
  for (const [key, trial] of stage.trials) {
    const isUnconfirmed = trial.serial > stage.held.through;
    if (isUnconfirmed) discarded++;
    // The move may have caused the faults, too.
    if (isUnconfirmed || (!trial.settled && !trial.values)) {
      stage.trials.set(key, { attempts: trial.attempts, serial: 0, settled: false, strikes: 0 });
    }
  }
  stage.held.through = stage.runs;
  stage.streaks.clear();
  stage.openings.clear();
  return discarded;
}
