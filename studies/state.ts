import type { Protocol } from "../protocols/protocol.ts";
import { blames, type FaultCode } from "../trials/fault.ts";
import type { Regime } from "../trials/regime/regime.ts";
import type { Values } from "../trials/trial.ts";
import type { Operators } from "../workspace/settings/operators.ts";
import type { Digest } from "../workspace/storage/digest.ts";
import type {
  Agreement,
  Amendment,
  Conclusion,
  Conditions,
  Decision,
  Pause,
  Recorded,
  RunSummary,
  TrialId,
} from "./events.ts";
import { applyGate, emptyGates, type Gates, isGateEvent } from "./gates/state.ts";
import type { Try } from "./tries.ts";

/** A trial is voided at this many faults, if a control shows that they are its own. */
export const mostStrikes = 3;

export interface TrialState {
  attempts: number;
  run?: RunSummary;
  /** The worker that made the run. */
  worker?: string;
  /** The run's place among its stage's runs. */
  serial: number;
  values?: Values;
  /** The error text of a `run` grader that said no. */
  remark?: string;
  /** It has its result, or is void. */
  settled: boolean;
  void?: true;
  /** It was kept through an amendment, whose outcomes its stored output has yet to be graded by. */
  stale?: true;
  fault?: { code: FaultCode; message: string; worker?: string };
  /** Faults since the last outage. */
  strikes: number;
  cleared?: boolean;
}

export interface StageState {
  conditions: Conditions;
  startedAt: string;
  trials: Map<string, TrialState>;
  runs: number;
  /** The last check of the regime that passed. */
  held: { at: string; through: number; regime: Regime };
  /** The model that answers, by alias. */
  answered: Map<string, string>;
  agreements: Agreement[];
  /** Each arm's faults by code, with the latest message. */
  faults: Map<string, Map<FaultCode, { count: number; message: string }>>;
  /** Each arm's faults since its last trial that worked. */
  streaks: Map<string, number>;
  /** Each arm's crashes before any of its trials ended otherwise; null once one has. */
  openings: Map<string, RunSummary[] | null>;
  decision?: Decision;
}

/** One version of the protocol, with what has been done under it. */
export interface Version {
  hash: Digest;
  protocol: Protocol;
  stages: Map<string, StageState>;
  /** The code of the pause that it was in when it was amended. */
  stuckOn?: string;
  /** Why it could not be finished. */
  abandoned?: string;
}

export interface Deviation {
  at: string;
  by: string;
  /** The operator whose key signed for it. */
  approved_by?: string;
  kind:
    | "note"
    | "halt"
    | "amendment"
    | "waiver"
    | "overrule"
    | "refusal"
    | "interruption"
    | "torn-tail"
    | "regime"
    | "lab";
  what: string;
  reason: string;
}

export interface State {
  registered?: {
    study: string;
    at: string;
    by: string;
    hash: Digest;
    text: Digest;
    event: Digest;
    operators?: Operators;
  };
  /** The hash of the newest version of the protocol. */
  latest: Digest;
  /** The hash of the version in force: the newest, except while an earlier one is being finished. */
  current: Digest;
  versions: Map<Digest, Version>;
  amendments: (Amendment & { at: string; by: string })[];
  /** Each time that it has ended. An amendment opens it again. */
  conclusions: Conclusion[];
  halted?: true;
  /** The stage that a runner is in the middle of, and when it last wrote. */
  running?: { stage: string; at: string };
  /** The one-time numbers of the approvals that were used. */
  nonces: Set<string>;
  gates: Gates;
  /** Of the version in force. */
  stages: Map<string, StageState>;
  paused?: Pause & { at: string };
  /** The codes of all pauses so far. */
  pauses: Set<string>;
  end?: { at: string } & (Conclusion | { verdict: "halted"; reason: string });
  /** The other studies that had run its cases when it ended. */
  tries?: Try[];
  deviations: Deviation[];
  spent: { calls: number; tokens: number; dollars: number; unpriced: number };
  lastAt: string;
}

export function emptyState(): State {
  const spent = { calls: 0, tokens: 0, dollars: 0, unpriced: 0 };
  return {
    latest: "sha256:",
    current: "sha256:",
    versions: new Map(),
    amendments: [],
    conclusions: [],
    nonces: new Set(),
    gates: emptyGates(),
    stages: new Map(),
    pauses: new Set(),
    deviations: [],
    spent,
    lastAt: "",
  };
}

export function trialKey(id: Omit<TrialId, "stage">): string {
  return `${id.arm}/${id.repeat}/${id.case}`;
}

export function trialIdOf(key: string): Omit<TrialId, "stage"> {
  const [arm = "", repeat, ...rest] = key.split("/");
  return { arm, repeat: Number(repeat), case: rest.join("/") };
}

export function versionOf({ versions }: State, hash: Digest): Version {
  const version = versions.get(hash);
  if (!version) throw new Error(`the record names the protocol ${hash}, which it never had`);
  return version;
}

export function openStage({ stages }: State): string | undefined {
  return [...stages].find(([, { decision }]) => !decision)?.[0];
}

/** One step of the fold from a record to its state. `applyVersions` has had the event first. */
export function apply(state: State, event: Recorded): void {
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
      const why = event.last_seen ? "It left no word: a kill, a crash or a power cut." : "It was sent a signal.";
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
        ? `The regime moved between ${stage.held.at} and ${at}; the trials (${discarded}) from then were voided, to be run again.`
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
      // The faults that led to a pause were the apparatus's, and don't count against a trial.
      for (const stage of Object.hasOwn(blames, state.paused?.code ?? "") ? state.stages.values() : []) {
        stage.streaks.clear();
        for (const trial of stage.trials.values()) Object.assign(trial, { strikes: 0, cleared: false });
      }
      state.paused = undefined;
      break;
    case "tries-counted":
      state.tries = event.tries;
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
      applyToStage(stageOf(state, event.stage), event);
  }
}

type StageEvent = Exclude<
  Extract<Recorded, { stage: string }>,
  { type: "stage-started" | "stage-kept" | "regime-broken" }
>;

function applyToStage(stage: StageState, event: StageEvent): void {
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
      event satisfies never;
  }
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
      stage.trials.set(key, { attempts: trial.attempts, serial: 0, settled: false, strikes: 0 });
    }
  }
  stage.held.through = stage.runs;
  stage.streaks.clear();
  stage.openings.clear();
  return discarded;
}
