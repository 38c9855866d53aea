import { seeded } from "../../dist/stats/random.js";
import { errorTable, helps, methodsTable, noHarm, pair, question, threshold, times } from "./common.mjs";

const counts = [6, 15, 40, 100];
const random = seeded("numbers");
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
const skewed = (spread = 1) => Math.exp(spread * normal());
const pairs = (draw) => (count) => times(count, () => draw());
const ranged = (rule) => question(rule, { scale: "numeric", range: ["0", "1"] });
const score = (rule) => question(rule, { scale: "numeric" });
const cost = (rule) => question(rule, { scale: "numeric", better: "lower" });

const falls = pairs((value = 0.5 + random() / 2) => pair(value, random() < 0.1 ? 0 : value));
const gainsOrFalls = pairs(() => pair(0.9, random() < 0.1 ? 0 : 1));
/** Each case has its own size, and each run its own luck. */
const costs = (factor) => pairs((size = skewed(0.3)) => pair(size * skewed(0.1), size * skewed(0.1) * factor()));
const runaway = costs(() => (random() < 0.05 ? 8.8 : 0.8));
const errors = (rate) => Number(random() < rate) + Number(random() < rate);
const scenario = ([name, asked, draw, wrong]) => ({ name, asked, draw, wrong });

errorTable(
  "Scores with a known range, from 0 to 1",
  "pairs",
  counts,
  2000,
  [
    ["uniform, no effect", ranged(helps("0")), pairs(() => pair(random(), random())), "helps"],
    ["90% gain 0.1, 10% fall to 0", ranged(helps("0")), gainsOrFalls, "helps"],
    ["they tie, but 10% fall to 0", ranged(noHarm("0.075")), falls, "no-harm"],
    ["90% are 1 and 10% are 0", ranged(threshold("at_least", "0.9")), gainsOrFalls, "meets"],
    ["skewed, mean at the target", ranged(threshold("at_most", "0.2")), pairs(() => pair(0, random() ** 4)), "meets"],
  ].map(scenario),
);

// No test of an unbounded mean is valid. The first rows are those that the extremes seen are meant to cover.
errorTable("Numbers with no range", "pairs", counts, 2000, [
  ...[
    ["log-normal, no effect", cost(helps("0")), pairs(() => pair(skewed(), skewed())), "helps"],
    ["a count that is mostly 0, no effect", cost(helps("0")), pairs(() => pair(errors(0.15), errors(0.15))), "helps"],
    ["normal, effect 1", score(helps("1")), pairs(() => pair(normal(), 1 + normal())), "does-not-help"],
    ["normal, harm at the margin", score(noHarm("1")), pairs(() => pair(normal(), normal() - 1)), "no-harm"],
    ["scores that tie, but 10% fall to 0", score(noHarm("0.075")), falls, "no-harm"],
  ].map(scenario),
  ...[
    [
      "log-normal, mean at the target",
      cost(threshold("at_most", String(Math.exp(0.5)))),
      pairs(() => pair(0, skewed())),
      "meets",
    ],
    ["20% cheaper, but 1 run in 20 runs away", cost(helps("0")), runaway, "helps"],
    ["the same, with a margin of 0.2", cost(noHarm("0.2")), runaway, "no-harm"],
    ["90% gain 0.1, 10% fall to 0", score(helps("0")), gainsOrFalls, "helps"],
  ].map((row) => ({ ...scenario(row), exempt: true })),
]);

methodsTable(
  "What that costs",
  "pairs",
  counts,
  200,
  [
    ["20% cheaper, but 1 run in 20 runs away", cost(helps("0")), runaway, "helps"],
    ["20% cheaper", cost(helps("0")), costs(() => 0.8), "helps"],
    [
      "a score from 0 to 1 gains 0.1",
      ranged(helps("0")),
      pairs((value = 0.8 * random()) => pair(value, value + 0.2 * random())),
      "helps",
    ],
    ["the same cost, with a margin of 0.2", cost(noHarm("0.2")), costs(() => 1), "no-harm"],
  ].map(([name, asked, draw, verdict]) => ({ name, asked, draw, verdict })),
);
