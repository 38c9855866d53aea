import { assess } from "../../dist/studies/verdicts/assess.js";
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
  method: 2,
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

/** The verdicts of simulated studies. No trial crashes in them, so the guards have nothing to add. */
export const simulate = (studies, asked, drawPairs) =>
  times(studies, (study) => assess({ ...asked, seed: String(study) }, drawPairs(), {}).ruling.verdict);

export const share = (items, counted) => items.filter(counted).length / items.length;
export const rateOf = (verdicts, wanted) => share(verdicts, (verdict) => verdict === wanted);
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

/** A table of how often each scenario gets its `wrong` verdict. That must be within alpha, unless it is `exempt`. */
export function errorTable(title, unit, counts, studies, scenarios) {
  const rows = scenarios.map(({ name, asked, draw, wrong, exempt }) => {
    const rates = counts.map((count) =>
      rateOf(
        simulate(studies, asked, () => draw(count)),
        wrong,
      ),
    );
    target(exempt || Math.max(...rates) <= simulatedLimit(studies), `${name}: false ${wrong}`);
    return [name, `\`${wrong}\``, ...rates.map((rate) => percent(rate))];
  });
  const head = ["truth", "false verdict", ...counts.map((count) => `${count} ${unit}`)];
  table(`${title}, ${studies} simulated studies a cell`, head, rows);
}

/** A table of how often each scenario gets its `verdict` under both methods, on the same studies. */
export function methodsTable(title, unit, counts, studies, scenarios) {
  const rows = scenarios.map(({ name, asked, draw, verdict }) => {
    const cell = (count) => {
      const drawn = times(studies, () => draw(count));
      const under = (method, next = 0) =>
        rateOf(
          simulate(studies, { ...asked, method }, () => drawn[next++]),
          verdict,
        );
      return `${percent(under(1), 0)} → ${percent(under(2), 0)}`;
    };
    return [name, `\`${verdict}\``, ...counts.map(cell)];
  });
  const head = ["truth", "verdict", ...counts.map((count) => `${count} ${unit}`)];
  table(`${title}: method 1 → method 2, ${studies} simulated studies a cell`, head, rows);
}
