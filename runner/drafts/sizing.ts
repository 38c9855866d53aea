import type { FrozenModel } from "../../models/frozen.ts";
import { dollarsOf } from "../../models/price.ts";
import type { Draft } from "../../protocols/draft/draft.ts";
import { clusterOf, selects } from "../../protocols/labels.ts";
import { judgesOf } from "../../protocols/measures.ts";
import {
  armNamed,
  candidates,
  isEvidence,
  outcomeNamed,
  type Protocol,
  type Stage,
  scaleOf,
} from "../../protocols/protocol.ts";
import { powerLine, type Reach } from "../../reports/power.ts";
import { ruleText } from "../../reports/rule.ts";
import { armsRun, casesRun, plannedTrials } from "../../studies/schedule.ts";
import { canPass } from "../../studies/verdicts/planning.ts";
import type { Settings } from "../../workspace/settings.ts";

export interface StageSize {
  id: string;
  role: Stage["role"];
  cases: number;
  /** If every arm gets this far. */
  trials: number;
  rules: { outcome: string; rule: string; pairs: number; units: number; power?: Reach; text?: string }[];
}

/** The arms that each stage judges, if none fails. Which ones a screen keeps is not known, only how many. */
function judgedBy(protocol: Protocol, stage: Stage): string[] {
  const screens = protocol.stages.slice(0, protocol.stages.indexOf(stage)).flatMap(({ screen }) => screen?.keep ?? []);
  return candidates(protocol).slice(0, Math.min(...screens));
}

/** What each stage can show. Refuses one that can't pass whatever the data. */
export function sizeStages(draft: Draft, protocol: Protocol): StageSize[] {
  return protocol.stages.map((stage, index) => {
    const judged = judgedBy(protocol, stage);
    const rules = (stage.screen ? [] : stage.decide).map(({ outcome: name, rule }) => {
      const outcome = outcomeNamed(protocol, name);
      const cases = stage.cases.filter((item) => selects(outcome, item));
      const pairs = cases.length * stage.repeats;
      const units = new Set(cases.map((item) => clusterOf(stage, item) ?? item.id)).size;
      const { possible, least } = canPass(rule, scaleOf(outcome), units, stage.alpha, judged.length, units < pairs);
      if (!possible && isEvidence(stage)) {
        const unit = stage.cluster || stage.sequence ? "clusters" : "cases";
        const message = `Stage "${stage.id}" can't pass whatever the data: "${name}" (${ruleText(rule)}) is measured on ${units} ${unit}${least ? `, and needs at least ${least}` : ""}.`;
        const hint = `${least ? `Add ${unit}, or loosen` : "Loosen"} the rule. To try things out on a few cases, use \`role: pilot\`.`;
        throw draft.error(["stages", index], "cannot-pass", message, hint);
      }
      const line =
        scaleOf(outcome) === "binary" && units === pairs
          ? powerLine(rule, units, stage.alpha, judged.length)
          : undefined;
      return { outcome: name, rule: ruleText(rule), pairs, units, power: line?.json, text: line?.text };
    });
    const { id, role } = stage;
    return { id, role, cases: casesRun(protocol, stage).length, trials: plannedTrials(protocol, stage, judged), rules };
  });
}

/** What an answer is taken to use, where its model has no `max_tokens`. */
const usualAnswer = 300;

/**
 * Dollars for all stages: prompts and judges at four characters a token, and commands at their `limits.dollars`.
 * `measured` replaces that for an arm's trial. Null where something that calls a model has no figure.
 */
export function estimateCost(
  protocol: Protocol,
  settings: Settings,
  measured = new Map<string, number>(),
): number | null {
  const priceOf = ({ alias, parameters }: FrozenModel, characters: number, answer = usualAnswer): number => {
    const model = settings.models[alias];
    const usage = {
      input: characters / 4,
      output: parameters.max_tokens ?? answer,
      cacheRead: 0,
      cacheWrite: 0,
      cacheWriteHour: 0,
    };
    return (model && dollarsOf(model, usage)) ?? Number.NaN;
  };
  let total = 0;
  for (const stage of protocol.stages) {
    const judged = judgedBy(protocol, stage);
    const [arms, cases] = [armsRun(protocol, stage, judged), casesRun(protocol, stage)];
    const input = cases.reduce((sum, item) => sum + item.input.length, 0) / cases.length;
    const judging = protocol.outcomes.flatMap((outcome) => {
      const share = cases.filter((item) => selects(outcome, item)).length / cases.length;
      return judgesOf(outcome.value).map(
        ({ model, rubric }) => share * priceOf(model, rubric.length + input + 8 * usualAnswer),
      );
    });
    for (const arm of arms) {
      const { prompt, models, limits } = armNamed(protocol, arm).subject;
      const command = Object.keys(models).length === 0 ? 0 : (limits.dollars ?? Number.NaN);
      const own = prompt && models.default ? priceOf(models.default, prompt.length + input) : command;
      const each = measured.get(arm) ?? judging.reduce((sum, dollars) => sum + dollars, own);
      total += (each * plannedTrials(protocol, stage, judged)) / arms.length;
    }
  }
  return Number.isNaN(total) ? null : total;
}
