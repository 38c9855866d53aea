import { Refusal } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import { type Handoff, handoffOf, type Move, openQuestions, record, withdrawalOf } from "./handoffs.ts";

function objection(handoff: Handoff, event: Move): { message: string; hint?: string } | undefined {
  const { id, study, shipped, opened } = handoff;
  const { type } = event;
  if (type === "asked") return undefined;
  if (type === "answered")
    return openQuestions(handoff).length > 0 ? undefined : { message: `"${id}" has no open question.` };
  const withdrawal = withdrawalOf(handoff);
  if (withdrawal) return { message: `"${id}" was withdrawn. ${withdrawal}`, hint: `See \`lab findings ${study}\`.` };
  // The field check counts from the release, so a second date, or one from the past, would be a choice of its data.
  if (shipped) return { message: `"${id}" has shipped already, in ${shipped.release}.` };
  const day = opened.slice(0, "YYYY-MM-DD".length);
  if (type !== "shipped" || event.on >= day) return undefined;
  return { message: `"${id}" was opened on ${day}, so it can't have shipped before.`, hint: "Check --on." };
}

/** Logs what engineering did. It may change its mind until the task has shipped. */
export function move(lab: Lab, id: string, event: Move): Handoff {
  const before = handoffOf(lab, id);
  record(lab, id, (handoff = before) => {
    const refused = objection(handoff, event);
    if (refused) throw new Refusal({ code: "wrong-status", ...refused });
    return [event];
  });
  return handoffOf(lab, id);
}
