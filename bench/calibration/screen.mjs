import { seeded, shuffled } from "../../dist/stats/random.js";
import { allocate, ranked, screenBatch } from "../../dist/stats/thompson.js";
import { percent, share, table, target, times } from "./common.mjs";

const screens = 4000;
const rates = [0.6, 0.5, 0.5, 0.4, 0.4, 0.4, 0.3, 0.3, 0.3, 0.2, 0.2, 0.2];
const random = seeded("screen");

/** The place, from 0, that the best arm ends in. */
function place(trials, choose) {
  // Shuffled, so that breaking ties by name favours no arm.
  const arms = shuffled(rates, random).map((rate, index) => [`arm-${index}`, { rate, successes: 0, trials: 0 }]);
  const counts = Object.fromEntries(arms);
  for (let spent = 0; spent < trials; spent += screenBatch) {
    for (const name of choose(counts)) {
      counts[name].trials++;
      counts[name].successes += Number(random() < counts[name].rate);
    }
  }
  return ranked(counts).findIndex((name) => counts[name].rate === rates[0]);
}

const thompson = (counts) => allocate(counts, screenBatch, String(random()));
const equal = (counts) => times(screenBatch, (index) => Object.keys(counts)[index % rates.length]);
const results = [
  ["Thompson sampling", 600, thompson],
  ["equal shares", 600, equal],
  ["equal shares", 1200, equal],
].map(([name, trials, choose]) => {
  const places = times(screens, () => place(trials, choose));
  return { name, trials, first: share(places, (at) => at === 0), near: share(places, (at) => at < 3) };
});
target(results[0].first >= results[2].first, "600 screened trials find the best arm less often than 1,200 equal ones");
table(
  `A screen of 12 arms, ${screens} simulated screens a row`,
  ["allocation", "trials", "best arm first", "best arm in the top three"],
  results.map(({ name, trials, first, near }) => [name, trials, percent(first), percent(near)]),
);
