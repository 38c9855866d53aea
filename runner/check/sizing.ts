import { counted } from "../../common/text.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import { type FrozenModel, settingsOf } from "../../models/frozen.ts";
import { dollarsOf } from "../../models/price.ts";
import type { Draft } from "../../protocols/draft/draft.ts";
import { clusterOf } from "../../protocols/identity.ts";
import { selects } from "../../protocols/labels.ts";
import { calibrations, judgesOf, measuresDue, modelsOf } from "../../protocols/measures.ts";
import {
  type Arm,
  armIn,
  armNamed,
  type Case,
  candidates,
  isEvidence,
  type Judge,
  outcomeNamed,
  type Protocol,
  rangeOf,
  type Stage,
  scaleOf,
} from "../../protocols/protocol.ts";
import { ruleText } from "../../reports/comparisons/rule.ts";
import { powerLine, type Reach, unitsText } from "../../reports/power.ts";
import { compareFraction } from "../../stats/exact.ts";
import { sum } from "../../stats/sum.ts";
import { armsRun, casesRun, plannedTrials } from "../../studies/schedule/schedule.ts";
import { canPass, unitsNeeded } from "../../studies/verdicts/planning.ts";

export interface StageSize {
  id: string;
  role: Stage["role"];
  cases: number;
  /** If every arm gets this far. */
  trials: number;
  rules: {
    outcome: string;
    rule: string;
    pairs: number;
    units: number;
    /** The fewest that pass if all have the result that is hoped for. */
    units_needed?: number;
    power?: Reach;
    text?: string;
  }[];
}

/** The arms that each stage judges, if none fails. Which ones a screen keeps is not known, only how many. */
function judgedBy(protocol: Protocol, stage: Stage): string[] {
  const screens = protocol.stages.slice(0, protocol.stages.indexOf(stage)).flatMap(({ screen }) => screen?.keep ?? []);
  return candidates(protocol).slice(0, Math.min(...screens));
}

/** What each stage can show. Refuses one that can't pass whatever the data. */
export function sizeStages(draft: Draft, protocol: Protocol): StageSize[] {
  warnOfEasyExamples(draft, protocol);
  return protocol.stages.map((stage, index) => {
    const judged = judgedBy(protocol, stage);
    const rules = (stage.screen ? [] : stage.decide).map((decide) => sizeRule(draft, protocol, index, stage, decide));
    const { id, role } = stage;
    return { id, role, cases: casesRun(protocol, stage).length, trials: plannedTrials(protocol, stage, judged), rules };
  });
}

function sizeRule(
  draft: Draft,
  protocol: Protocol,
  index: number,
  stage: Stage,
  { outcome: name, rule }: Stage["decide"][number],
): StageSize["rules"][number] {
  const outcome = outcomeNamed(protocol, name);
  const [scale, arms] = [scaleOf(outcome), judgedBy(protocol, stage).length];
  const limits = rangeOf(outcome);
  const range = limits && ([String(limits[0]), String(limits[1])] as const);
  const cases = stage.cases.filter((item) => selects(outcome, item));
  const pairs = cases.length * stage.repeats;
  const units = new Set(cases.map((item) => clusterOf(protocol, stage, item) ?? item.id)).size;
  const size = { outcome: name, rule: ruleText(rule), pairs, units };
  const noun = stage.cluster || stage.sequence ? "cluster" : units < cases.length ? "distinct case" : "case";
  const measured = `"${name}" (${size.rule}) is measured on ${counted(units, noun)}`;
  // An old study is registered already, and its verdicts follow other sums.
  const isChecked = isEvidence(stage) && protocol.method > 1;

  const { possible, least } = canPass(rule, scale, units, stage.alpha, arms, range);
  if (!possible && isChecked) {
    const message = `Stage "${stage.id}" can't pass whatever the data: ${measured}${least ? `, and needs at least ${least}` : ""}.`;
    const hint = `${least ? `Add ${noun}s, or loosen` : "Loosen"} the rule. To try things out on a few cases, use \`role: pilot\`.`;
    throw draft.error(["stages", index], "cannot-pass", message, hint);
  }
  if (scale === "binary" && units === pairs) {
    const { json, text } = powerLine(rule, units, stage.alpha, arms);
    return { ...size, power: json, text };
  }
  const needed = isChecked ? unitsNeeded(rule, scale, stage.alpha, arms, range) : undefined;
  if (!needed) return size;
  const takes = unitsText(needed, scale, noun);
  if (units < needed.units) {
    const message = `Stage "${stage.id}" has too few ${noun}s: ${measured}, and ${takes}.`;
    const hint = `Add ${noun}s; more trials of each won't do. Only a much larger gain could pass with these.`;
    draft.warn(["stages", index], "few-clusters", message, hint);
  }
  const sample =
    units < pairs ? `${counted(pairs, "pair")} in ${counted(units, "independent unit")}` : counted(pairs, "pair");
  return { ...size, units_needed: needed.units, text: `${sample}; ${takes}.` };
}

function warnOfEasyExamples(draft: Draft, protocol: Protocol): void {
  for (const { outcome, examples, agreement } of calibrations(protocol)) {
    const yes = examples.filter(({ answer }) => answer).length;
    const [usual, count] = 2 * yes >= examples.length ? ["yes", yes] : ["no", examples.length - yes];
    if (compareFraction(count, examples.length, agreement) < 0) continue;
    const message = `A judge of "${outcome}" that always said ${usual} would agree with ${count} of ${examples.length} examples, and so reach ${agreement}.`;
    draft.warn(["outcomes"], "easy-examples", message, "Add examples of the other answer, or raise `agreement`.");
  }
}

/** What an answer is taken to use, where its model has no `max_tokens`. */
const usualAnswer = 300;
/** Characters of a judge's instructions and of the output that it reads. */
const usualQuestion = 8 * usualAnswer;

/**
 * Dollars for all stages: prompts and judges at four characters a token, and commands at the tighter of
 * `limits.dollars` and `limits.tokens`. `measured` replaces that for an arm's subject. Null where something that calls
 * a model has no figure.
 */
export function estimateCost(
  protocol: Protocol,
  settings: Settings,
  measured = new Map<string, number>(),
): number | null {
  const costOf = ({ alias }: FrozenModel, input: number, output: number): number => {
    const model = settingsOf(settings, alias);
    return (model && dollarsOf(model, { input, output, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0 })) ?? Number.NaN;
  };
  const priceOf = (model: FrozenModel, characters: number): number =>
    costOf(model, characters / 4, model.parameters.max_tokens ?? usualAnswer);
  const atLimits = ({ models, limits: { dollars, tokens } }: Arm["subject"]): number => {
    if (tokens === undefined) return dollars ?? Number.NaN;
    const costs = Object.values(models).flatMap((model) => [costOf(model, tokens, 0), costOf(model, 0, tokens)]);
    return Math.min(Math.max(...costs), dollars ?? Number.POSITIVE_INFINITY);
  };
  const judging = ({ model, rubric }: Judge, input: number): number =>
    priceOf(model, rubric.length + input + usualQuestion);
  // What a trial cost says nothing of a stage that runs it with another model.
  const isAsTried = ({ name, subject }: Arm): boolean => subject === armNamed(protocol, name).subject;
  const perTrial = (arm: Arm, item: Case): number => {
    const { prompt, models } = arm.subject;
    const [model] = Object.values(models);
    const isFree = Object.values(models).every((each) => priceOf(each, 1) === 0);
    const command = isFree ? 0 : atLimits(arm.subject);
    const own = prompt !== undefined && model ? priceOf(model, prompt.length + item.input.length) : command;
    const judges = [...measuresDue(protocol, arm, item).values()].flatMap(judgesOf);
    return (
      (isAsTried(arm) ? (measured.get(arm.name) ?? own) : own) +
      sum(judges.map((judge) => judging(judge, item.input.length)))
    );
  };
  if (modelsOf(protocol).length === 0) return 0;
  const examples = sum(calibrations(protocol).map(({ judge, examples }) => examples.length * judging(judge, 0)));
  const total = sum(
    protocol.stages.map((stage) => {
      const judged = judgedBy(protocol, stage);
      const cases = casesRun(protocol, stage);
      const trials = armsRun(protocol, stage, judged).flatMap((arm) =>
        cases.map((item) => perTrial(armIn(protocol, stage, arm), item)),
      );
      return examples + (sum(trials) / trials.length) * plannedTrials(protocol, stage, judged);
    }),
  );
  return Number.isNaN(total) ? null : total;
}
