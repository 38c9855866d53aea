import type { Attempt } from "../../models/attempt.ts";
import type { Call } from "../../models/call.ts";
import { textsIn } from "../../models/content.ts";
import { Fault } from "../fault.ts";
import type { Stop } from "../stops.ts";

/** One request of the subject's, with the lab's attempts at it. Times are milliseconds since the session opened. */
export interface CallOutcome {
  from: number;
  to: number;
  /** How much of that went on the lab's queue and retries. */
  waited: number;
  asked: Pick<Call, "role" | "alias" | "endpoint" | "request">;
  /** Absent if the request never left the queue. */
  last?: Pick<Attempt, "call" | "silence">;
  /** The lab cut it short, because the trial had to stop anyway. */
  stopped: boolean;
  /** The subject, or the trial's end, cut it short. */
  wasLeft: boolean;
}

/** A subject's own time-out is never shorter, so it did not leave for so brief a wait. */
const briefWaitMilliseconds = 100;

/** The fault of a trial that took this many seconds of its own, if the provider or the lab's queue spoiled it. */
export function blame(outcomes: readonly CallOutcome[], seconds: number, stop: Stop): Fault | undefined {
  const patience = patienceFor(outcomes, seconds);
  const settled = outcomes.filter(isSettled);
  const silences = new Map<string, Span[]>();

  for (const outcome of outcomes) {
    const { asked, last, from, to, waited } = outcome;
    if (isSettled(outcome)) continue;
    const failed = (what: string): Fault => new Fault("provider-failed", `The model "${asked.alias}" ${what}`);
    const question = questionOf(asked);
    if (settled.some((later) => later.from >= to && questionOf(later.asked) === question)) continue;
    // It was only waiting to be sent again when the trial came to its own end.
    if (outcome.wasLeft && (outcome.stopped || stop === "out-of-time") && last?.call.failure?.kind === "provider")
      continue;
    if (last?.call.failure?.kind === "provider") return failed(`failed. ${last.call.failure.message}`);
    if (outcome.stopped) continue;

    // A client with a time-out of its own gives up on a hung provider several times over.
    const quiet: Span[] = [...(silences.get(question) ?? []), [to - silenceOf(outcome) * 1000, to]];
    silences.set(question, quiet);
    const silent = secondsIn(quiet);
    if (silent >= patience) return failed(`sent nothing for ${silent.toFixed(1)} seconds.`);

    // The trial's clock stops while the lab makes it wait, but the subject's own HTTP time-out does not.
    const wasHeld = waited > Math.max(briefWaitMilliseconds, (to - from) / 10) && !(last && isAnswer(last.call));
    const wentOn = stop === "completed" && settled.some((other) => other.to > from && other.to < to);
    if (wasHeld && !wentOn && stop !== "out-of-time") {
      return failed(`had no free slot for ${(waited / 1000).toFixed(1)} seconds, and the subject stopped waiting.`);
    }
  }
  return undefined;
}

/** Whether the provider failed the latest call, or hung on it. */
export function isSpoiled(latest: CallOutcome, outcomes: readonly CallOutcome[], seconds: number): boolean {
  if (isSettled(latest)) return false;
  return latest.last?.call.failure?.kind === "provider" || silenceOf(latest) >= patienceFor(outcomes, seconds);
}

/** A subject that the gateway turned away has not had a fair trial if it then crashed, or no model ever answered it. */
export function refusalFault(refusal: string | undefined, calls: readonly Call[], stop: Stop): Fault | undefined {
  const wasAnswered = calls.some(isAnswer);
  if (refusal === undefined || (wasAnswered && stop !== "crashed")) return undefined;
  const what = wasAnswered ? "The subject crashed." : "No model answered the subject.";
  return new Fault("setup-failed", `${what} The lab's gateway refused its ${refusal}`);
}

/** A trial that ended past its limit, by no more than it may have waited behind the lab's other calls, is not scored. */
export function queueFault(secondsOver: number, doubtfulSeconds: number, stop: Stop): Fault | undefined {
  if (stop === "out-of-time" || secondsOver <= 0 || doubtfulSeconds === 0) return undefined;
  const message = `The trial passed its time limit, but may have waited ${doubtfulSeconds.toFixed(1)} seconds in the model server's queue. Set the model's \`concurrency\` to the server's slots.`;
  return new Fault("provider-failed", message);
}

/** A subject may leave a stream once it has read enough. */
function isAnswer({ endpoint, failure, text, toolCalls }: Call): boolean {
  return endpoint !== "count-tokens" && (!failure || text !== "" || toolCalls.length > 0);
}

/** The seconds of silence at a call's end, without any wait in the server's own queue. */
function silenceOf({ last, from, to, waited }: CallOutcome): number {
  return Math.min(last?.silence.last ?? 0, (to - from - waited) / 1000);
}

/**
 * The seconds of silence that make a call hung. An agent that runs out of time is nearly always in the middle of a
 * call, and that alone must not excuse it. So the silence must take half the trial, or a minute, or be far longer than
 * any that this trial's answered calls had.
 */
function patienceFor(outcomes: readonly CallOutcome[], seconds: number): number {
  const usual = outcomes.reduce((most, { last }) => (last?.call.stop ? Math.max(most, last.silence.longest) : most), 0);
  return Math.max(0.5, Math.min(seconds / 2, 60, Math.max(5, 10 * usual)));
}

/** The provider answered the request, or rejected it on its merits. */
function isSettled({ last }: CallOutcome): boolean {
  return last !== undefined && (!last.call.failure || last.call.failure.kind === "rejected");
}

/** What a retry has in common with the first try. Only texts: it may drop streaming, or move cache marks. */
export function questionOf(asked: CallOutcome["asked"]): string {
  return JSON.stringify([asked.role, asked.endpoint, textsIn(asked.request)]);
}

type Span = [from: number, to: number];

/** Time that several spans share counts once. */
function secondsIn(spans: readonly Span[]): number {
  let total = 0;
  let reached = 0;
  for (const [from, to] of spans.toSorted(([a], [b]) => a - b)) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total / 1000;
}
