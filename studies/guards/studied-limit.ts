import { isDeepStrictEqual as same } from "node:util";
import type { FrozenModel } from "../../models/frozen.ts";
import { armNamed, rangeOf, scaleOf } from "../../protocols/lookup.ts";
import type { Arm, Limits, Outcome, Protocol } from "../../protocols/protocol.ts";
import type { Stop } from "../../trials/stops.ts";
import { isValue } from "../verdicts/tally.ts";
import type { TrialPair } from "./guard.ts";

const stops: Record<`limits.${keyof Limits}`, Stop | undefined> = {
  "limits.seconds": "out-of-time",
  "limits.memory": "out-of-memory",
  "limits.processes": undefined,
  "limits.tokens": "token-limit",
  "limits.calls": "call-limit",
  "limits.dollars": "dollar-limit",
};

/** The stop at the limit that is an arm's one change, if that is what it changes. */
export function studiedStop(protocol: Protocol, { against, changes, subject }: Arm): Stop | undefined {
  const [change, another] = changes;
  if (against === null || !change || another) return undefined;
  if (Object.hasOwn(stops, change)) return stops[change as keyof typeof stops];
  if (!/^model(\.|$)/.test(change)) return undefined;
  const role = change.slice("model.".length) || "default";
  const apartFromLimit = (model?: FrozenModel): unknown =>
    model && { ...model, alias: undefined, parameters: { ...model.parameters, max_tokens: undefined } };
  const before = armNamed(protocol, against).subject.models[role];
  return same(apartFromLimit(before), apartFromLimit(subject.models[role])) ? "truncated" : undefined;
}

/** A baseline that meets the very limit under study is not broken: its stops are results, with the worst value. */
export function withStudiedStops(protocol: Protocol, arm: Arm, outcome: Outcome, pairs: TrialPair[]): TrialPair[] {
  const stop = studiedStop(protocol, arm);
  const value = stop && worstValue(outcome, pairs);
  if (value === undefined) return pairs;
  return pairs.map((each) =>
    each.pair.baseline === "crashed" && each.baseline?.run?.stop === stop
      ? { ...each, pair: { ...each.pair, baseline: { value } } }
      : each,
  );
}

/** Undefined for what a trial uses up: one that was stopped used less than any, and the worst value would flatter the arm. */
function worstValue(outcome: Outcome, pairs: readonly TrialPair[]): number | undefined {
  if (outcome.per || ["seconds", "tokens", "cost"].includes(outcome.value.kind)) return undefined;
  const seen = pairs.flatMap(({ pair }) => [pair.arm, pair.baseline].filter(isValue)).map(({ value }) => value);
  const values = scaleOf(outcome) === "binary" ? [0, 1] : (rangeOf(outcome) ?? seen);
  return values.toSorted((a, b) => (outcome.better === "higher" ? a - b : b - a))[0];
}
