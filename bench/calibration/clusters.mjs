import { seeded } from "../../dist/stats/random.js";
import { compare } from "../../dist/studies/verdicts/compare.js";
import {
  drawPair,
  helps,
  noHarm,
  percent,
  question,
  share,
  simulatedLimit,
  table,
  target,
  threshold,
  times,
} from "./common.mjs";

const studies = 5000;
const counts = [6, 12, 30];
const random = seeded("clusters");
const either = (chance, one, other) => () => (random() < chance ? one : other);
const is = (word) => (found) => found.verdict === word;
const outside = (truth) => [({ lower }) => lower > truth + 1e-12, ({ upper }) => upper < truth - 1e-12];
const uneven = () => 1 + Math.floor(30 * random() ** 3);

// Each cluster draws its own [gain, loss] rates. `held` marks the cases for which the error must stay within alpha.
const scenarios = [
  {
    name: "symmetric: 0 ± 0.4",
    rates: either(0.5, [0.45, 0.05], [0.05, 0.45]),
    errors: { "false `helps`": is("helps") },
    held: true,
  },
  ...[
    ["symmetric: 0.2 ± 0.3", () => 10],
    ["the same, 1 to 30 pairs a cluster", uneven],
  ].map(([name, size]) => ({
    name,
    size,
    rates: either(0.5, [0.6, 0.1], [0.2, 0.3]),
    errors: { "`lower` misses": outside(0.2)[0], "`upper` misses": outside(0.2)[1] },
    held: true,
  })),
  {
    name: "symmetric: −0.1 ± 0.3",
    rule: noHarm("0.1"),
    rates: either(0.5, [0.3, 0.1], [0.05, 0.45]),
    errors: { "false `no-harm`": is("no-harm") },
    held: true,
  },
  {
    name: "skewed: 80% gain 0.2, 20% lose 0.8",
    rates: either(0.8, [0.2, 0], [0, 0.8]),
    errors: { "false `helps`": is("helps") },
  },
  {
    name: "rare harm: 10% lose all, the rest tie",
    rule: noHarm("0.1"),
    rates: either(0.1, [0, 1], [0, 0]),
    errors: { "false `no-harm`": is("no-harm"), "`lower` misses": outside(-0.1)[0] },
  },
  {
    name: "rare harm: 25% lose all, the rest gain 0.2",
    rule: noHarm("0.1"),
    rates: either(0.25, [0, 1], [0.2, 0]),
    errors: { "false `no-harm`": is("no-harm") },
  },
  {
    name: "rare gain: 20% gain all, the rest tie",
    rule: helps("0.2"),
    rates: either(0.2, [1, 0], [0, 0]),
    errors: { "false `does-not-help`": is("does-not-help") },
  },
  {
    name: "70% pass all, 30% none; 1 to 30 pairs",
    rule: threshold("at_least", "0.7"),
    size: uneven,
    rates: either(0.7, [1, 0], [0, 1]),
    errors: { "false `meets`": is("meets") },
    held: true,
  },
];

function simulate({ rule = helps("0"), rates, size = () => 10 }, clusters) {
  const cluster = (name) => {
    const [gain, loss] = rates();
    return times(size(), () => drawPair(random, gain, loss, String(name)));
  };
  return times(studies, (study) => compare(question(rule, { seed: String(study) }), times(clusters, cluster).flat()));
}

table(
  `Clusters of 10 pairs, ${studies} simulated studies a cell`,
  ["cluster effects", "error", ...counts.map((count) => `${count} clusters`)],
  scenarios.flatMap((scenario) => {
    const results = counts.map((clusters) => simulate(scenario, clusters));
    return Object.entries(scenario.errors).map(([error, made]) => {
      const rates = results.map((found) => share(found, made));
      target(!scenario.held || Math.max(...rates) <= simulatedLimit(studies), `${scenario.name}: ${error}`);
      return [scenario.name, error, ...rates.map((rate) => percent(rate))];
    });
  }),
);
