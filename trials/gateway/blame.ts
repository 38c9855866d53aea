import type { Attempt } from "../../models/attempt.ts";
import { textsIn } from "../../models/content.ts";
import { Fault } from "../fault.ts";

/** One request of the subject's, with the lab's attempts at it. Times are milliseconds since the session opened. */
export interface Turn {
  from: number;
  to: number;
  /** How much of that, from its start, went on the lab's queue and retries. */
  waited: number;
  last?: Pick<Attempt, "call" | "silence">;
  /** The lab cut it short, because the trial had to stop anyway. */
  stopped: boolean;
}

export interface Blame {
  fault?: Fault;
  waitedSeconds: number;
}

/** Whether the provider spoiled a trial of this many seconds, and how much of its time was not the subject's. */
export function blame(turns: readonly Turn[], seconds: number): Blame {
  const patience = patienceFor(turns, seconds);
  const waits = turns.map(({ from, waited }): Span => [from, from + waited]);
  const unanswered = new Map<string, Span[]>();
  let fault: Fault | undefined;

  for (const turn of turns) {
    const { last } = turn;
    if (!last?.call.failure || last.call.failure.kind === "rejected") continue;
    const { call, silence } = last;
    const quiet: Span = [turn.to - silence.last * 1000, turn.to];
    const retry = retryOf(turn, turns);
    if (last.call.failure.kind === "provider") {
      if (retry) waits.push([turn.from, retry.from]);
      else fault ??= new Fault("provider-failed", `The model "${call.alias}" failed. ${call.failure?.message}`);
    } else if (retry) {
      if (silence.last >= patience) waits.push([turn.from, retry.from]);
    } else if (!turn.stopped) {
      // A client with a time-out of its own gives up on a hung provider several times over.
      const question = questionOf(turn);
      const spans = [...(unanswered.get(question) ?? []), quiet];
      unanswered.set(question, spans);
      const silent = secondsIn(spans);
      if (silent < patience) continue;
      waits.push(...spans);
      fault ??= new Fault(
        "provider-failed",
        `The model "${call.alias}" sent nothing for ${silent.toFixed(1)} seconds.`,
      );
    }
  }
  return { fault, waitedSeconds: Math.round(secondsIn(waits) * 1000) / 1000 };
}

/**
 * The seconds of silence that make a call hung. An agent that runs out of time is nearly always in the middle of a
 * call, and that alone must not excuse it. So the silence must take half the trial, or a minute, or be far longer than
 * any that this trial's answered calls had.
 */
function patienceFor(turns: readonly Turn[], seconds: number): number {
  const usual = turns.reduce((most, { last }) => (last?.call.stop ? Math.max(most, last.silence.longest) : most), 0);
  return Math.max(0.5, Math.min(seconds / 2, 60, Math.max(5, 10 * usual)));
}

/** The subject's later request for the same thing, which the provider answered, or rejected on its merits. */
function retryOf(failed: Turn, turns: readonly Turn[]): Turn | undefined {
  const question = questionOf(failed);
  return turns.find((turn) => {
    const call = turn.last?.call;
    const isSettled = call && (!call.failure || call.failure.kind === "rejected");
    return isSettled && turn.from >= failed.to && questionOf(turn) === question;
  });
}

/** Only the texts: a client may retry without streaming, or with other cache marks. */
function questionOf({ last }: Turn): string {
  return last ? JSON.stringify([last.call.role, last.call.endpoint, textsIn(last.call.request)]) : "";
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
