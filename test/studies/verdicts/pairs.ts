import { compare } from "../../../studies/verdicts/compare.ts";

export const helps = (min_effect = "0.2") => ({ rule: "helps", min_effect });
export const noHarm = (margin = "0.1", more = {}) => ({
  rule: "no-harm",
  margin,
  by: "bound",
  at_ceiling: "inconclusive",
  ...more,
});
export const threshold = (side, value, by = "bound") => ({ rule: "threshold", side, value, by });

/** Under method 1, unless `more` says otherwise. On independent yes-or-no pairs the methods agree. */
export const question = (rule, more = {}) => ({
  arm: "wide",
  against: null,
  outcome: "caught",
  rule,
  better: "higher",
  scale: "binary",
  alpha: "0.05",
  arms: 1,
  ceilingImplied: false,
  stopped: false,
  inactive: false,
  seed: "seed",
  method: 1,
  ...more,
});

const reading = (side) => (typeof side === "number" ? { value: side } : side);

/** `count` pairs alike. */
export const some = (count, baseline, arm, cluster = undefined) =>
  Array.from({ length: count }, () => ({ baseline: reading(baseline), arm: reading(arm), cluster }));

/** Pairs that were gained, lost, passed by both and passed by neither. */
export const table = (gained, lost, both, neither, cluster = undefined) => [
  ...some(gained, 0, 1, cluster),
  ...some(lost, 1, 0, cluster),
  ...some(both, 1, 1, cluster),
  ...some(neither, 0, 0, cluster),
];

export const clusters = (count, make) => Array.from({ length: count }, (_, index) => make(`c${index}`, index)).flat();
export const ask = (rule, pairs, more = {}) => compare(question(rule, more), pairs);

/** The verdict, or the reason why there is none. */
export function word(rule, pairs, more = {}) {
  const { verdict, reason } = ask(rule, pairs, more);
  return reason ?? verdict;
}
