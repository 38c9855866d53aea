import { seeded } from "../../dist/stats/random.js";
import { compare } from "../../dist/studies/verdicts/compare.js";
import { drawPair, helps, pair, question, table, target, times } from "./common.mjs";

const units = 100_000;
const random = seeded("speed");
const numbers = () => times(units, () => pair(0.9 * random(), random()));
const attempt = (price) => ({ value: price * (1 + random()), per: Number(random() < 0.8) });

const designs = [
  ["yes or no", {}, () => times(units, () => drawPair(random, 0.2, 0.1))],
  ["yes or no, 3 repeats", {}, () => times(3 * units, (at) => drawPair(random, 0.2, 0.1, String(at % units)))],
  ["a score with a range", { scale: "numeric", range: ["0", "1"] }, numbers],
  ["a number with none", { scale: "numeric" }, numbers],
  ["a ratio", { scale: "ratio" }, () => times(units, () => ({ baseline: attempt(1), arm: attempt(1.1) }))],
];

/** Seconds of the processor, which other work on the machine does not add to. */
function seconds(asked, pairs) {
  const start = process.cpuUsage();
  const { verdict } = compare(asked, pairs);
  const { user, system } = process.cpuUsage(start);
  target(verdict === "helps", `a clear gain on ${units} units was ${verdict}`);
  return (user + system) / 1e6;
}

table(
  `Seconds for a verdict on ${units} units. Crashes and void pairs make the guards ask the question up to six more times`,
  ["outcome", "method 1", "method 2", "method 2, with crashes and void pairs"],
  designs.map(([name, more, draw]) => {
    const clean = draw();
    const gaps = [{ baseline: "crashed" }, { arm: "crashed" }, { arm: null }];
    const gapped = clean.map((each, at) => ({ ...each, ...gaps[at % 1000] }));
    const timed = [
      [1, clean],
      [2, clean],
      [2, gapped],
    ].map(([method, pairs]) => seconds(question(helps("0"), { ...more, method }), pairs));
    target(Math.max(...timed.slice(1)) < 10, `${name}: a verdict took 10 seconds or more`);
    return [name, ...timed.map((time) => time.toFixed(1))];
  }),
);
