import { binomialMass } from "../../dist/stats/binomial.js";
import { compare } from "../../dist/studies/verdicts/compare.js";
import { alpha, helps, noHarm, percent, question, table, tables, target, threshold, times } from "./common.mjs";

const sizes = [10, 20, 40, 72, 200];
const steps = times(11, (step) => step);
const grid = steps.flatMap((gain) => steps.map((loss) => ({ gain: gain / 20, loss: loss / 20, net: gain - loss })));
const [anyGain, usual, harmless] = [helps("0"), helps("0.2"), noHarm("0.1")].map((rule) => tables(question(rule)));

const over = (trials, rate, value) => {
  const { first, mass } = binomialMass(trials, rate, 1e-7);
  return mass.reduce((sum, chance, index) => sum + chance * value(first + index), 0);
};
const chance = (compared, pairs, { gain, loss }, event) =>
  over(pairs, gain, (gained) =>
    over(pairs - gained, Math.min(1, loss / (1 - gain)), (lost) => Number(event(compared(pairs, gained, lost)))),
  );

function worstErrors(pairs) {
  const worst = (compared, isNull, event) =>
    Math.max(...grid.filter(isNull).map((cell) => chance(compared, pairs, cell, (found) => event(found, cell))));
  const is = (word) => (found) => found.verdict === word;
  const meets = (step) => {
    const asked = question(threshold("at_least", String(step / 20)));
    const trials = (passed) => times(pairs, (index) => ({ arm: { value: Number(index < passed) } }));
    return over(pairs, step / 20, (passed) => Number(compare(asked, trials(passed)).verdict === "meets"));
  };
  return [
    worst(anyGain, ({ net }) => net <= 0, is("helps")),
    worst(anyGain, ({ net }) => net >= 0, is("harms")),
    worst(harmless, ({ net }) => net === -2, is("no-harm")),
    Math.max(...times(19, (step) => meets(step + 1))),
    worst(anyGain, Boolean, ({ lower }, { net }) => lower > net / 20),
    worst(anyGain, Boolean, ({ upper }, { net }) => upper < net / 20),
  ];
}

table(
  "Independent pairs, exact: the worst over gain and loss rates from 0 to 0.5 in steps of 0.05",
  ["pairs", "false `helps`", "false `harms`", "false `no-harm`", "false `meets`", "`lower` covers", "`upper` covers"],
  sizes.map((pairs) => {
    const errors = worstErrors(pairs);
    target(Math.max(...errors) <= alpha, `an error rate above alpha at ${pairs} pairs`);
    return [pairs, ...errors.map((error, column) => percent(column < 4 ? error : 1 - error, 2))];
  }),
);

table(
  "Power, exact",
  ["rule", "gained", "lost", ...sizes.map((pairs) => `${pairs} pairs`)],
  [
    ["`helps` by 0.2", usual, "helps", 0.22, 0.02],
    ["`helps` by 0.2", usual, "helps", 0.32, 0.02],
    ["`helps` by 0", anyGain, "helps", 0.15, 0.05],
    ["`no-harm` within 0.1", harmless, "no-harm", 0.02, 0.02],
    ["`no-harm` within 0.1", harmless, "no-harm", 0.1, 0.1],
  ].map(([name, compared, word, gain, loss]) => [
    name,
    percent(gain, 0),
    percent(loss, 0),
    ...sizes.map((pairs) => percent(chance(compared, pairs, { gain, loss }, ({ verdict }) => verdict === word))),
  ]),
);
