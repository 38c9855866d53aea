import { Refusal } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import { type Handoff, handoffOf, type Move, openQuestions, recordHandoff, withdrawalOf } from "./handoffs.ts";

function objection(handoff: Handoff, { type }: Move): { message: string; hint?: string } | undefined {
  const { id, study, shipped } = handoff;
  if (type === "asked") return undefined;
  if (type === "answered")
    return openQuestions(handoff).length > 0 ? undefined : { message: `"${id}" has no open question.` };
  const withdrawal = withdrawalOf(handoff);
  if (withdrawal) return { message: `"${id}" was withdrawn. ${withdrawal}`, hint: `See \`lab findings ${study}\`.` };
  // The field check counts from the release, so a second date would be a second try at it.
  return shipped && { message: `"${id}" has shipped already, in ${shipped.release}.` };
}

/** Logs what engineering did. It may change its mind until the task has shipped. */
export function move(lab: Lab, id: string, event: Move): Handoff {
  const before = handoffOf(lab, id);
  recordHandoff(lab, id, (handoff = before) => {
    const refused = objection(handoff, event);
    if (refused) throw new Refusal({ code: "wrong-status", ...refused });
    return [event];
  });
  return handoffOf(lab, id);
}
