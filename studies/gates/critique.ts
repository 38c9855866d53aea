import { isReason, lineOf, named } from "../../models/answer-fields.ts";
import { isEvidence } from "../../protocols/protocol.ts";
import { objectOf } from "../../workspace/input/json.ts";
import { Plan } from "../schedule/plan.ts";
import { type Course, coursesOf, type Facts, type Slot } from "../schedule/schedule.ts";
import type { Critique, Unusable } from "./events.ts";

const mostCited = 20;

/** One case, once, in an arm and the arm that it is compared with. */
export interface CitablePair {
  /** Such as `main/17`, or `main/17#2` in a stage with repeats. */
  id: string;
  course: Course;
  slot: Slot;
}

/** The pairs that an arm's verdict rests on. */
export function citablePairs(facts: Facts, arm: string): CitablePair[] {
  return coursesOf(facts)
    .filter(({ stage, judged }) => isEvidence(stage) && judged.includes(arm))
    .flatMap((course) =>
      new Plan(course).slotsOf(arm).map((slot) => {
        const repeat = course.stage.repeats > 1 ? `#${slot.repeat}` : "";
        return { id: `${course.stage.id}/${slot.item.id}${repeat}`, course, slot };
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
  const found = (Array.isArray(cited) ? cited : []).slice(0, 10 * mostCited).map((id) => named(id, ids));
  const trials = [...new Set(found.filter((id) => id !== undefined))].slice(0, mostCited);
  const refutes = choice === "refuted";
  // An invented pair beside a real one does not undo a refutation: asking again would be a second roll.
  if (refutes ? trials.length > 0 : !found.includes(undefined)) return { refutes, reason, trials };
  const flaw = found.length > 0 ? "trials that don't exist" : "no trial";
  return { unusable: `It said "${choice}", and cited ${flaw}: ${JSON.stringify(reason)}` };
}
