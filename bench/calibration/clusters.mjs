import { seeded } from "../../dist/stats/random.js";
import { drawPair, errorTable, helps, methodsTable, noHarm, pair, question, threshold, times } from "./common.mjs";

const counts = [6, 12, 30, 50];
const random = seeded("clusters");
const either = (chance, one, other) => () => (random() < chance ? one : other);
const uneven = () => 1 + Math.floor(30 * random() ** 3);

/** Each cluster draws its own rates of gain and loss, and then its pairs. */
const clusters =
  (rates, size = () => 10) =>
  (count) =>
    times(count, (name) => {
      const [gain, loss] = rates();
      return times(size(loss), () => drawPair(random, gain, loss, String(name)));
    }).flat();

/** The hardest case for the test: a cluster gains exactly two pairs in ten, or else loses all. */
const twoPoints = (count) =>
  times(count, (name) => {
    const isLost = random() < 1 / 6;
    return times(10, (at) => pair(Number(isLost), Number(!isLost && at < 2), String(name)));
  }).flat();

const [anyGain, usual, harmless] = [helps("0"), helps("0.2"), noHarm("0.1")].map((rule) => question(rule));
const meets = question(threshold("at_least", "0.7"));
const skewed = either(0.8, [0.2, 0], [0, 0.8]);
const rareHarm = either(0.25, [0, 1], [0.2, 0]);
const allOrNone = either(0.7, [1, 0], [0, 1]);

errorTable(
  "Clusters of 10 pairs unless stated",
  "clusters",
  counts,
  2000,
  [
    ["half gain 0.4, half lose 0.4", anyGain, clusters(either(0.5, [0.45, 0.05], [0.05, 0.45])), "helps"],
    ["80% gain 0.2, 20% lose 0.8", anyGain, clusters(skewed), "helps"],
    ["the same, 1 to 30 pairs", anyGain, clusters(skewed, uneven), "helps"],
    ["the same, and those that lose are small", anyGain, clusters(skewed, (loss) => (loss ? 2 : 20)), "helps"],
    ["the same, as cases with 3 repeats", anyGain, clusters(skewed, () => 3), "helps"],
    ["five in six gain just 0.2, one loses all", anyGain, twoPoints, "helps"],
    ["80% lose 0.2, 20% gain 0.8", anyGain, clusters(either(0.8, [0, 0.2], [0.8, 0])), "harms"],
    ["20% gain all, the rest tie", usual, clusters(either(0.2, [1, 0], [0, 0])), "does-not-help"],
    ["half gain 0.2, half lose 0.4", harmless, clusters(either(0.5, [0.3, 0.1], [0.05, 0.45])), "no-harm"],
    ["25% lose all, the rest gain 0.2", harmless, clusters(rareHarm), "no-harm"],
    ["the same, 1 to 30 pairs", harmless, clusters(rareHarm, uneven), "no-harm"],
    ["10% of cases break, with 20 repeats", harmless, clusters(either(0.1, [0, 1], [0, 0]), () => 20), "no-harm"],
    ["70% pass all, 30% none; 1 to 30 pairs", meets, clusters(allOrNone, uneven), "meets"],
    ["87.5% pass 0.8, the rest none", meets, clusters(either(0.875, [0.8, 0.2], [0, 1])), "meets"],
  ].map(([name, asked, draw, wrong]) => ({ name, asked, draw, wrong })),
);

methodsTable(
  "What that costs, with 10 pairs a cluster",
  "clusters",
  counts,
  200,
  [
    ["no effect: 80% gain 0.2, 20% lose 0.8", anyGain, clusters(skewed), "helps"],
    ["all gain 0.3", usual, clusters(() => [0.32, 0.02]), "helps"],
    ["half gain 0.1, half 0.5", usual, clusters(either(0.5, [0.12, 0.02], [0.52, 0.02])), "helps"],
    ["all gain 0.1, and any gain counts", anyGain, clusters(() => [0.12, 0.02]), "helps"],
    ["no effect, 2% each way", harmless, clusters(() => [0.02, 0.02]), "no-harm"],
    ["90% pass, where 70% must", meets, clusters(() => [0.9, 0.1]), "meets"],
  ].map(([name, asked, draw, verdict]) => ({ name, asked, draw, verdict })),
);
