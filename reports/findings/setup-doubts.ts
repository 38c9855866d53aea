import { allMeasures, partsOf } from "../../protocols/measures.ts";
import { armNamed, type Protocol } from "../../protocols/protocol.ts";
import { absent } from "../../trials/regime/regime.ts";
import { armText } from "../sentence.ts";
import type { StageFindings } from "./stage.ts";

/** Signs that a stage measured a broken set-up although its trials completed: a shell hides a failure in a pipeline. */
export function setupDoubts(protocol: Protocol, { arms, conditions }: StageFindings): string[] {
  const mayInstall = protocol.arms.some(({ subject }) => subject.setup ?? subject.env.PATH);
  const doubts = Object.entries(conditions.regime)
    .filter(([, { value }]) => value === absent && !mayInstall)
    .map(([fact]) => `a command names the ${fact}, which is ${absent}.`);
  const readsOutput = allMeasures(protocol)
    .flatMap(partsOf)
    .some(({ kind }) => ["output", "judge", "recall", "mrr", "ndcg"].includes(kind));
  for (const { arm, silent, uncalled } of arms) {
    const { against, subject } = armNamed(protocol, arm);
    if (silent && readsOutput) doubts.push(`no trial of ${armText(arm)} printed any output. Its error text: ${silent}`);
    if (uncalled) doubts.push(`${armText(arm)} has a model, and never called it through the lab.`);
    for (const [role, { alias, name }] of Object.entries(subject.models)) {
      const other = against === null ? undefined : armNamed(protocol, against).subject.models[role];
      const answered = conditions.answered[alias];
      if (!other || other.name === name || !answered || answered !== conditions.answered[other.alias]) continue;
      doubts.push(`"${arm}" asks for ${name} in place of ${other.name}, but ${answered} answered for both.`);
    }
  }
  const [first] = arms;
  if (first && arms.every(({ remark }) => remark)) {
    doubts.push(`a grader failed every trial, so it may be broken. It printed: ${first.remark}`);
  }
  return doubts;
}
