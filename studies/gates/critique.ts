import { objectOf } from "../../input/json.ts";
import { isReason, lineOf, named } from "../../models/answer-fields.ts";
import { isEvidence } from "../../protocols/lookup.ts";
import { Plan } from "../schedule/plan.ts";
import { type CaseRepeat, type StageRun, type StudyFacts, stageRunsOf } from "../schedule/schedule.ts";
import type { Critique, Unusable } from "./events.ts";

const maxCited = 20;

/** One case, once, in an arm and the arm that it is compared with. */
export interface CitablePair {
  /** Such as `main/17`, or `main/17#2` in a stage with repeats. */
  id: string;
  stageRun: StageRun;
  caseRepeat: CaseRepeat;
}

/** The pairs that an arm's verdict rests on. */
export function citablePairs(facts: StudyFacts, arm: string): CitablePair[] {
  return stageRunsOf(facts)
    .filter(({ stage, tested }) => isEvidence(stage) && tested.includes(arm))
    .flatMap((stageRun) =>
      new Plan(stageRun).caseRepeatsOf(arm).map((caseRepeat) => {
        const repeat = stageRun.stage.repeats > 1 ? `#${caseRepeat.repeat}` : "";
        return { id: `${stageRun.stage.id}/${caseRepeat.item.id}${repeat}`, stageRun, caseRepeat };
      }),
    );
}

/** A critic's answer, if it lets the result stand, or refutes it with a reason and a pair that exists. */
export function readCritique(answer: unknown, ids: readonly string[]): Critique | Unusable {
  const { verdict, reason: said, trials: cited } = objectOf(answer);
  const reason = lineOf(said);
  const choice = named(verdict, ["stands", "refuted"]);
  if (!choice) return { unusable: 'It had no verdict, "stands" or "refuted".' };
  if (!isReason(reason)) return { unusable: `It said "${choice}", and gave no reason.` };
  const found = (Array.isArray(cited) ? cited : []).slice(0, 10 * maxCited).map((id) => named(id, ids));
  const trials = [...new Set(found.filter((id) => id !== undefined))].slice(0, maxCited);
  const refutes = choice === "refuted";
  // An invented pair beside a real one does not undo a refutation: asking again would be a second roll.
  if (refutes ? trials.length > 0 : !found.includes(undefined)) return { refutes, reason, trials };
  const flaw = found.length > 0 ? "trials that don't exist" : "no trial";
  return { unusable: `It said "${choice}", and cited ${flaw}: ${JSON.stringify(reason)}` };
}
