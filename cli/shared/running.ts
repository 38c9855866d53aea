import { availableParallelism, constants } from "node:os";
import type { ChoreResult, Tick } from "../../runner/tick.ts";
import type { Turn } from "../../runner/ticks/due.ts";
import type { RunOptions } from "../../runner/turn/context.ts";
import { isRefusal } from "../../runner/turn/pause.ts";
import type { Common } from "../command.ts";
import { problemText, type Result } from "../output.ts";
import { plainView, type View } from "../views/plain.ts";

export type Running = Common & { jobs?: number };

const statusAfter = (signal: NodeJS.Signals): number => 128 + constants.signals[signal];

/** Gives `work` a progress view, and a signal that aborts on SIGINT, SIGTERM or SIGHUP. */
export async function running<T>(
  { jobs, json }: Running,
  isLive: boolean,
  work: (options: RunOptions) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
  // A second Ctrl-C does not wait. The listener stays, since ink ends a process that has no other.
  const onSignal = (name: NodeJS.Signals): void =>
    stop.signal.aborted ? process.exit(statusAfter(name)) : stop.abort(name);
  for (const name of signals) process.on(name, onSignal);
  const isTerminal = isLive && !json && process.stderr.isTTY && process.env.TERM !== "dumb" && !process.env.CI;
  const view: View = isTerminal ? (await import("../views/live.tsx")).liveView() : plainView();
  try {
    return await work({ ...view, jobs: jobs ?? Math.min(4, availableParallelism()), signal: stop.signal });
  } finally {
    view.close();
    for (const name of signals) process.off(name, onSignal);
  }
}

function turnText(turn: Turn): string {
  switch (turn.state) {
    case "ended":
      return `${turn.study}: ${turn.verdict}. ${[turn.answer, ...turn.warnings].join("\n  Warning: ")}\n  The report: lab findings ${turn.study}`;
    case "paused":
      return `${turn.study}: paused. ${problemText(turn.pause)}`;
    case "refused":
      return `${turn.study}: not run. ${problemText(turn.problem)}`;
    case "busy":
      return `${turn.study}: another runner is working on it already.`;
    case "yielded":
      return `${turn.study}: the tick's time is up. The next one goes on.`;
    case "stopped":
      return `${turn.study}: stopped. Its recorded trials are kept, and \`lab run\` goes on from there.`;
  }
}

/** `busyStatus`: for a timer, a study that another runner has is no failure. */
export function turnsResult(turns: readonly Turn[], { signal }: RunOptions, busyStatus: 0 | 1): Result {
  const statusOf = (turn: Turn): number => {
    if (turn.state === "paused") return isRefusal(turn.pause) ? 1 : 3;
    if (turn.state === "stopped") return statusAfter(signal.reason);
    if (turn.state === "refused") return turn.status;
    return { ended: 0, yielded: 0, busy: busyStatus }[turn.state];
  };
  return {
    json: { studies: turns },
    text: turns.map(turnText).join("\n") || "Nothing is due.",
    status: Math.max(0, ...turns.map(statusOf)),
  };
}

export function tickResult(tick: Tick, options: RunOptions): Result {
  const { studies, chores, stall } = tick;
  const turns = turnsResult(studies, options, 0);
  const choreText = (result: ChoreResult): string =>
    `${result.chore}: ${"did" in result ? result.did : `not done. ${problemText(result.problem)}`}`;
  const lines = [
    ...(studies.length > 0 || chores.length === 0 ? [turns.text] : []),
    ...chores.map(choreText),
    ...(stall ? [`Stalled since ${stall.since}. ${stall.message}`] : []),
  ];
  const statuses = chores.map((result): number => ("status" in result ? result.status : 0));
  if (options.signal.aborted) statuses.push(statusAfter(options.signal.reason));
  return { json: tick, text: lines.join("\n"), status: Math.max(turns.status ?? 0, ...statuses) };
}
