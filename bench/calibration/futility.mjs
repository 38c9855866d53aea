import { seeded } from "../../dist/stats/random.js";
import { futilityWatcher } from "../../dist/studies/verdicts/futility.js";
import { drawPair, helps, percent, question, simulatedLimit, table, tables, target, times } from "./common.mjs";

const studies = 4000;
const random = seeded("futility");
const asked = question(helps("0.2"));
const [finished, stopped] = [asked, { ...asked, stopped: true }].map(tables);

function counts(pairs) {
  const going = (way) => pairs.filter(({ arm, baseline }) => arm.value - baseline.value === way).length;
  return [pairs.length, going(1), going(-1)];
}

/** The mean of `measure(all, run)` over studies, where `run` is the part of the pairs that the watcher let run. */
function mean(planned, gain, loss, measure) {
  const study = () => {
    const all = times(planned, () => drawPair(random, gain, loss));
    const last = all.findIndex(futilityWatcher(asked, planned, false));
    return Number(measure(all, last < 0 ? all : all.slice(0, last + 1)));
  };
  return times(studies, study).reduce((sum, value) => sum + value) / studies;
}

const saved = (all, run) => 1 - run.length / all.length;
const endsAs = (word) => (all, run) => (run === all ? finished : stopped)(...counts(run)).verdict === word;
const powerLost = (all, run) => run !== all && finished(...counts(all)).verdict === "helps";
const sizes = [72, 200];
const row = (name, gain, loss, measure, met = () => true) => {
  const values = sizes.map((planned) => mean(planned, gain, loss, measure));
  target(values.every(met), `${name}, with ${gain} gained and ${loss} lost`);
  return [name, percent(gain, 0), percent(loss, 0), ...values.map((value) => percent(value))];
};

table(
  `Stopping for futility under the default rule, ${studies} simulated studies a cell`,
  ["measure", "gained", "lost", ...sizes.map((pairs) => `${pairs} pairs`)],
  [
    ...[0, 0.05, 0.15, 0.3, 0.5].map((rate) => row("trials saved", rate, rate, saved, (value) => value >= 0.5)),
    ...[
      [0.2, 0],
      [0.25, 0.05],
      [0.3, 0.05],
      [0.35, 0.15],
    ].map(([gain, loss]) => row("power lost", gain, loss, powerLost, (value) => value <= 0.02)),
    // A subject this noisy is past what the rule is tuned for: reported, with no target.
    row("power lost", 0.5, 0.25, powerLost),
    row("power lost", 0.5, 0.3, powerLost),
    row("false `too-small`", 0.15, 0.15, endsAs("too-small"), (value) => value <= simulatedLimit(studies)),
    row("false `does-not-help`", 0.25, 0.05, endsAs("does-not-help"), (value) => value <= simulatedLimit(studies)),
    row("a small gain is `too-small`", 0.08, 0, endsAs("too-small")),
    row("`upper` misses", 0.25, 0.05, (all, run) => (run === all ? finished : stopped)(...counts(run)).upper < 0.2),
  ],
);
