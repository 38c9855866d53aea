import { compare } from "../../dist/studies/verdicts/compare.js";

export const alpha = 0.05;
export const helps = (min_effect) => ({ rule: "helps", min_effect });
export const noHarm = (margin) => ({ rule: "no-harm", margin, by: "bound", at_ceiling: "pass" });
export const threshold = (side, value) => ({ rule: "threshold", side, value, by: "bound" });

export const question = (rule, more) => ({
  arm: "arm",
  against: null,
  outcome: "outcome",
  rule,
  better: "higher",
  scale: "binary",
  alpha: String(alpha),
  arms: 1,
  ceilingImplied: false,
  stopped: false,
  inactive: false,
  seed: "calibration",
  ...more,
});

export const pair = (baseline, arm, cluster) => ({ baseline: { value: baseline }, arm: { value: arm }, cluster });
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A gained, lost or tied pair. Ties pass half the time, which keeps the floor and ceiling guards out of the way. */
export function drawPair(random, gain, loss, cluster) {
  const draw = random();
  const tie = Number(random() < 0.5);
  return draw < gain ? pair(0, 1, cluster) : draw < gain + loss ? pair(1, 0, cluster) : pair(tie, tie, cluster);
}

/** The comparison of a table of counts, computed once. */
export function tables(asked) {
  const known = new Map();
  return (pairs, gained, lost) => {
    const key = `${pairs} ${gained} ${lost}`;
    const at = (index) =>
      index < gained ? pair(0, 1) : index < gained + lost ? pair(1, 0) : pair(index % 2, index % 2);
    if (!known.has(key)) known.set(key, compare(asked, times(pairs, at)));
    return known.get(key);
  };
}

export const share = (items, counted) => items.filter(counted).length / items.length;
export const percent = (value, decimals = 1) => `${(100 * value).toFixed(decimals)}%`;

/** Alpha, plus three standard errors of a simulation of this many studies. */
export const simulatedLimit = (studies) => alpha + 3 * Math.sqrt((alpha * (1 - alpha)) / studies);

export function table(title, head, rows) {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`${title}\n\n${lines.join("\n")}\n`);
}

export const misses = [];
export function target(met, description) {
  if (!met) misses.push(description);
}
