import { InputError } from "../../common/errors.ts";
import type { Digest } from "../../lab/storage/digest.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import { blames } from "../../trials/fault.ts";
import { applyVersions } from "../amendments/fold.ts";
import { applyGate, isGateEvent } from "../gates/state.ts";
import type { Recorded, TrialId } from "./events.ts";
import {
  type Deviation,
  maxFaults,
  openStage,
  type StageState,
  type State,
  type TrialState,
  trialKey,
  versionOf,
} from "./state.ts";

/** One step of the fold from a record to its state. `read` gives a frozen protocol. */
export function apply(state: State, event: Recorded, read: (hash: Digest) => Protocol): void {
  if (event.type === "amended") {
    versionOf(state, state.current).stuckOn = state.paused?.code;
    endPause(state);
  }
  applyVersions(state, event, read);
  const { at, by } = event;
  const approval = "approval" in event ? event.approval : undefined;
  if (approval) state.nonces.add(approval.statement.nonce);
  const deviate = (kind: Deviation["kind"], what: string, reason: string): void => {
    state.deviations.push({ at, by, approved_by: approval?.operator, kind, what, reason });
  };
  state.lastAt = at;
  const within = event.type === "resumed" ? openStage(state) : "stage" in event ? event.stage : undefined;
  if (["stage-decided", "paused", "interrupted", "yielded", "halted", "version-abandoned"].includes(event.type))
    state.running = undefined;
  else if (within !== undefined) state.running = { stage: within, at };
  if (isGateEvent(event)) {
    if (event.type === "review-overruled") deviate("overrule", "The reviewer was overruled.", event.reason);
    applyGate(state.gates, { ...event, protocol: state.latest });
    return;
  }
  switch (event.type) {
    case "registered": {
      const { study, protocol: hash, text, operators } = event;
      state.registered = { study, at, by, hash, text, event: event.hash, operators };
      break;
    }
    case "amended": {
      const { from, to, text, reason, kind, substantive, changes, outdated } = event;
      state.amendments.push({ at, by, from, to, text, reason, kind, substantive, changes, outdated });
      const how = { planned: "amended", refinement: "refined", "post-hoc": "amended post hoc" }[kind];
      deviate("amendment", `The protocol was ${how}, from ${from} to ${to}.`, reason);
      break;
    }
    case "version-abandoned":
      deviate("lab", `The earlier protocol ${event.protocol} could not be finished.`, event.reason);
      break;
    case "interrupted": {
      const when = event.last_seen ? `killed between ${event.last_seen} and ${at}` : `stopped at ${at}`;
      const why = event.last_seen
        ? "It left no word: a kill, a crash, a power cut or a full disk."
        : "It was sent a signal.";
      deviate("interruption", `The runner was ${when}, in the middle of stage "${event.during}".`, why);
      break;
    }
    case "version-opened":
    case "stage-kept":
    case "yielded":
      break;
    case "waived":
      deviate("waiver", event.what, event.reason);
      break;
    case "refused":
      deviate("refusal", `A request to ${event.action} was refused.`, event.reason);
      break;
    case "stage-started": {
      const { stage, sandbox, unenforced, platform, regime, parity } = event;
      state.stages.set(stage, {
        conditions: { stage, sandbox, unenforced, platform, regime, parity },
        startedAt: at,
        trials: new Map(),
        runs: 0,
        held: { at, through: 0, regime },
        answered: new Map(),
        agreements: [],
        faults: new Map(),
        streaks: new Map(),
        openings: new Map(),
      });
      break;
    }
    case "regime-broken": {
      const stage = stageOf(state, event.stage);
      const discarded = event.discards ? discardUnconfirmed(stage) : 0;
      const what = event.discards
        ? `The regime ${event.unseen ? "was not watched" : "moved"} between ${stage.held.at} and ${at}; the trials (${discarded}) from then were voided, to be run again.`
        : "The regime moved during a trial, which was voided, to be run again.";
      deviate("regime", what, event.what);
      break;
    }
    case "spent":
      state.spent.calls++;
      state.spent.tokens += event.tokens;
      // Rounded to a billionth, so that sums of decimal prices stay decimal.
      state.spent.dollars = Math.round((state.spent.dollars + (event.dollars ?? 0)) * 1e9) / 1e9;
      if (event.dollars === null) state.spent.unpriced++;
      break;
    case "paused":
      state.paused = { at, code: event.code, message: event.message, hint: event.hint };
      state.pauses.add(event.code);
      break;
    case "resumed":
      endPause(state);
      break;
    case "tries-counted":
      state.tries = event.tries;
      state.reuses = event.reuses;
      break;
    case "concluded": {
      const { verdict, arms, refinements_left } = event;
      state.conclusions.push({ verdict, arms });
      state.end = { at, verdict, arms, refinements_left };
      break;
    }
    case "halted":
      state.end = { at, ...(event.stands ?? { verdict: "halted", reason: event.reason }) };
      state.halted = true;
      deviate("halt", "The study was halted.", event.reason);
      break;
    case "deviation":
      deviate(event.what ? "lab" : "note", event.what ?? "A deviation was noted.", event.reason);
      break;
    case "torn-tail":
      deviate("torn-tail", `A torn last line of ${event.bytes} bytes was set aside.`, "A writer stopped in mid-line.");
      break;
    default:
      if (event.stage === undefined) throw unknownEvent(event);
      applyToStage(stageOf(state, event.stage), event);
  }
}

/** The faults that led to a pause were the apparatus's, and don't count against a trial. */
function endPause(state: State): void {
  for (const stage of Object.hasOwn(blames, state.paused?.code ?? "") ? state.stages.values() : []) {
    stage.streaks.clear();
    for (const trial of stage.trials.values()) Object.assign(trial, { faultCount: 0, cleared: false });
  }
  state.paused = undefined;
}

type StageEvent = Exclude<
  Extract<Recorded, { stage: string }>,
  { type: "stage-started" | "stage-kept" | "regime-broken" }
>;

function applyToStage(stage: StageState, event: StageEvent): void {
  const trialOf = (id: TrialId): TrialState => {
    const key = trialKey(id);
    const trial = stage.trials.get(key) ?? { attempts: 0, serial: 0, settled: false, faultCount: 0 };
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
      const { stop, exit, signal, seconds, output, stderr, error, masked, no_room, models } = event;
      const run = { stop, exit, signal, seconds, output, stderr, error, masked, no_room, models };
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
      if (trial.fault && trial.fault.worker !== worker) Object.assign(trial, { faultCount: 0, cleared: false });
      // A grader has had its tries already, on the folder that the subject left.
      const faultCount = code === "grader-failed" ? maxFaults : trial.faultCount + 1;
      Object.assign(trial, { attempts: event.attempt, settled: false, fault: { code, message, worker }, faultCount });
      if (!event.judging) Object.assign(trial, { values: undefined, redrawn: [...(trial.redrawn ?? []), code] });
      const faults = stage.faults.get(arm) ?? new Map();
      stage.faults.set(arm, faults.set(code, { count: (faults.get(code)?.count ?? 0) + 1, message }));
      stage.streaks.set(arm, (stage.streaks.get(arm) ?? 0) + 1);
      break;
    }
    case "control-passed":
      stage.streaks.delete(event.arm);
      for (const id of event.cleared) trialOf(id).cleared = true;
      for (const id of event.excused ?? []) trialOf(id).faultCount = 0;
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
function unknownEvent({ type }: { type: string }): InputError {
  const message = `A study's record has an event "${type}", which this version of lab does not know.`;
  return new InputError({ code: "newer-format", message, hint: "Update lab." });
}

function stageOf(state: State, id: string): StageState {
  const stage = state.stages.get(id);
  if (!stage) throw new Error(`the record names stage "${id}" before it starts`);
  return stage;
}

function discardUnconfirmed(stage: StageState): number {
  let discarded = 0;
  for (const [key, trial] of stage.trials) {
    const isUnconfirmed = trial.serial > stage.held.through;
    if (isUnconfirmed) discarded++;
    // The move may have caused the faults, too.
    if (isUnconfirmed || (!trial.settled && !trial.values)) {
      stage.trials.set(key, {
        attempts: trial.attempts,
        redrawn: trial.redrawn,
        serial: 0,
        settled: false,
        faultCount: 0,
      });
    }
  }
  stage.held.through = stage.runs;
  stage.streaks.clear();
  stage.openings.clear();
  return discarded;
}
