import type { Attempt } from "../../models/attempt.ts";
import type { Call } from "../../models/call.ts";
import { textsIn } from "../../models/content.ts";
import { Fault } from "../fault.ts";

/** One request of the subject's, with the lab's attempts at it. Times are milliseconds since the session opened. */
export interface CallOutcome {
  from: number;
  to: number;
  /** How much of that, from its start, went on the lab's queue and retries. */
  waited: number;
  asked: Pick<Call, "role" | "alias" | "endpoint" | "request">;
  /** Absent if the request never left the queue. */
  last?: Pick<Attempt, "call" | "silence">;
  /** The lab cut it short, because the trial had to stop anyway. */
  stopped: boolean;
}

interface Blame {
  fault?: Fault;
  waitedSeconds: number;
}

/** Whether the provider spoiled a trial of this many seconds, and how much of its time was not the subject's. */
export function blame(turns: readonly CallOutcome[], seconds: number): Blame {
  const patience = patienceFor(turns, seconds);
  const waits = turns.map(({ from, waited }): Span => [from, from + waited]);
  const unanswered = new Map<string, Span[]>();
  let fault: Fault | undefined;

  for (const turn of turns) {
    const { asked, last, from, to, waited } = turn;
    if (isSettled(turn)) continue;
    const failed = (what: string): void => {
      fault ??= new Fault("provider-failed", `The model "${asked.alias}" ${what}`);
    };
    const question = questionOf(turn);
    const retry = turns.find((later) => later.from >= to && isSettled(later) && questionOf(later) === question);
    if (last?.call.failure?.kind === "provider") {
      if (retry) waits.push([from, retry.from]);
      else failed(`failed. ${last.call.failure.message}`);
    } else if (!turn.stopped) {
      // A client with a time-out of its own gives up on a hung provider several times over.
      const quiet = unanswered.get(question) ?? [];
      quiet.push([from, from + waited], [to - (last?.silence.last ?? 0) * 1000, to]);
      unanswered.set(question, quiet);
      const silent = secondsIn(quiet);
      if (silent < patience) continue;
      waits.push(...quiet);
      if (!retry) failed(`${last ? "sent nothing" : "had no free slot"} for ${silent.toFixed(1)} seconds.`);
    }
  }
  return { fault, waitedSeconds: Math.round(secondsIn(waits) * 1000) / 1000 };
}

/** A subject that the gateway turned away, and that no model ever answered, has not been tried. */
export function neverReached(refusal: string | undefined, calls: readonly Call[]): Fault | undefined {
  // A subject may leave a stream once it has read enough.
  const isAnswer = ({ endpoint, failure, text, toolCalls }: Call): boolean =>
    endpoint !== "count-tokens" && (!failure || text !== "" || toolCalls.length > 0);
  if (refusal === undefined || calls.some(isAnswer)) return undefined;
  return new Fault("setup-failed", `No model answered the subject. The lab's gateway refused its ${refusal}`);
}

/**
 * The seconds of silence that make a call hung. An agent that runs out of time is nearly always in the middle of a
 * call, and that alone must not excuse it. So the silence must take half the trial, or a minute, or be far longer than
 * any that this trial's answered calls had.
 */
function patienceFor(turns: readonly CallOutcome[], seconds: number): number {
  const usual = turns.reduce((most, { last }) => (last?.call.stop ? Math.max(most, last.silence.longest) : most), 0);
  return Math.max(0.5, Math.min(seconds / 2, 60, Math.max(5, 10 * usual)));
}

/** The provider answered the request, or rejected it on its merits. */
function isSettled({ last }: CallOutcome): boolean {
  return last !== undefined && (!last.call.failure || last.call.failure.kind === "rejected");
}

/** What a retry has in common with the first try. Only texts: it may drop streaming, or move cache marks. */
function questionOf({ asked }: CallOutcome): string {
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
