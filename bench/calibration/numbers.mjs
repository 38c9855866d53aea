import { seeded } from "../../dist/stats/random.js";
import { compare } from "../../dist/studies/verdicts/compare.js";
import {
  helps,
  noHarm,
  pair,
  percent,
  question,
  share,
  simulatedLimit,
  table,
  target,
  threshold,
  times,
} from "./common.mjs";

const studies = 400;
const sizes = [6, 15, 40];
const random = seeded("numbers");
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
const skewed = () => Math.exp(normal());
const is = (word) => (found) => found.verdict === word;
const attempt = () => ({ value: skewed(), per: Number(random() < 0.7) });

const scenarios = [
  {
    name: "log-normal, no effect",
    asked: question(helps("0"), { scale: "numeric" }),
    draw: () => pair(skewed(), skewed()),
    errors: { "false `helps`": is("helps") },
  },
  {
    name: "normal, effect 1",
    asked: question(helps("1"), { scale: "numeric" }),
    draw: () => pair(normal(), 1 + normal()),
    errors: { "false `does-not-help`": is("does-not-help") },
    reported: {
      "false `too-small`": is("too-small"),
      "BCa `upper` misses": ({ upper }) => upper !== null && upper < 1,
    },
  },
  {
    name: "normal, harm at the margin",
    asked: question(noHarm("1"), { scale: "numeric" }),
    draw: () => pair(normal(), normal() - 1),
    errors: { "false `no-harm`": is("no-harm") },
  },
  {
    name: "scores that tie, but 10% fall to 0",
    asked: question(noHarm("0.075"), { scale: "numeric" }),
    draw: (score = 0.5 + random() / 2) => pair(score, random() < 0.1 ? 0 : score),
    errors: { "false `no-harm`": is("no-harm") },
  },
  {
    name: "log-normal, mean at the target",
    asked: question(threshold("at_most", String(Math.exp(0.5))), { scale: "numeric" }),
    draw: () => ({ arm: { value: skewed() } }),
    errors: { "false `meets`": is("meets") },
  },
  {
    name: "cost for each success, no effect",
    asked: question(helps("0"), { scale: "ratio", better: "lower" }),
    draw: () => ({ baseline: attempt(), arm: attempt() }),
    errors: { "false `helps`": is("helps") },
  },
];

table(
  `Numbers and ratios, ${studies} simulated studies a cell`,
  ["values", "error", ...sizes.map((pairs) => `${pairs} pairs`)],
  scenarios.flatMap(({ name, asked, draw, errors, reported }) => {
    const study = (pairs, seed) =>
      compare(
        { ...asked, seed: String(seed) },
        times(pairs, () => draw()),
      );
    const results = sizes.map((pairs) => times(studies, (seed) => study(pairs, seed)));
    return Object.entries({ ...errors, ...reported }).map(([error, made]) => {
      const rates = results.map((found) => share(found, made));
      target(!(error in errors) || Math.max(...rates) <= simulatedLimit(studies), `${name}: ${error}`);
      return [name, error, ...rates.map((rate) => percent(rate))];
    });
  }),
);
