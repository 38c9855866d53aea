import { seeded } from "../../dist/stats/random.js";
import { errorTable, helps, methodsTable, noHarm, question, threshold, times } from "./common.mjs";

const counts = [6, 15, 40];
const random = seeded("ratios");
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
const pairs = (baseline, arm) => (count) => times(count, () => ({ baseline: baseline(), arm: arm() }));
const cost = (rule) => question(rule, { scale: "ratio", better: "lower" });
const precision = (rule) => question(rule, { scale: "ratio" });

const attempt = (price, success, spread) => () => ({
  value: price * Math.exp(spread * normal()),
  per: Number(random() < success),
});
const flag = (flagged, right) => () => {
  const per = Number(random() < flagged);
  return { value: per * Number(random() < right), per };
};

/** The arm is 20% cheaper in every cluster, and fails the whole of one cluster in five. */
const failingClusters = (count) =>
  times(count, (name) => {
    const [baseline, arm] = [attempt(1, 1, 0.1), attempt(0.8, Number(random() < 0.8), 0.1)];
    return times(1 + Math.floor(9 * random()), () => ({ baseline: baseline(), arm: arm(), cluster: String(name) }));
  }).flat();

errorTable(
  "Ratios",
  "units",
  counts,
  400,
  [
    ["cost for each success, no effect", cost(helps("0")), pairs(attempt(1, 0.7, 1), attempt(1, 0.7, 1)), "helps"],
    ["10% cheaper, but 10% fail", cost(helps("0")), pairs(attempt(1, 1, 0.05), attempt(0.9, 0.9, 0.05)), "helps"],
    ["20% cheaper, but 20% of clusters fail", cost(helps("0")), failingClusters, "helps"],
    ["the same precision, with fewer flags", precision(helps("0")), pairs(flag(0.9, 0.7), flag(0.3, 0.7)), "helps"],
    ["precision falls from 1 to 0.9", precision(noHarm("0.1")), pairs(flag(0.8, 1), flag(0.8, 0.9)), "no-harm"],
    [
      "precision at the target of 0.8",
      precision(threshold("at_least", "0.8")),
      pairs(flag(0, 0), flag(0.5, 0.8)),
      "meets",
    ],
  ].map(([name, asked, draw, wrong]) => ({ name, asked, draw, wrong })),
);

methodsTable(
  "What that costs",
  "pairs",
  counts,
  200,
  [
    ["each success is 40% cheaper", cost(helps("0")), pairs(attempt(1, 0.8, 0.3), attempt(0.6, 0.8, 0.3)), "helps"],
    ["precision rises from 0.5 to 0.9", precision(helps("0")), pairs(flag(0.8, 0.5), flag(0.8, 0.9)), "helps"],
  ].map(([name, asked, draw, verdict]) => ({ name, asked, draw, verdict })),
);
