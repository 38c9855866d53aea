import { addDidNotHold } from "../../archive/failures/failures.ts";
import { advanceCheck, startCheck } from "../../archive/field/advance.ts";
import type { FieldLog } from "../../archive/field/checks.ts";
import type { Handoff } from "../../archive/handoffs/handoffs.ts";
import { checkLines } from "../../reports/field/check.ts";
import type { InputError } from "../../workspace/errors.ts";
import type { Moment } from "../chores/chore.ts";

/** Brings a shipped hand-off's check up to date. Every step can be repeated after a kill. */
export function checkField({ lab, settings, now }: Moment, log: FieldLog, handoff: Handoff): InputError | undefined {
  const { id, study } = handoff;
  startCheck(lab, log, handoff);
  const problem = advanceCheck(lab, settings, log, id, now);
  const state = log.states.get(id);
  if (state?.check.verdict === "did-not-hold" && !state.isArchived) {
    const text = [`"${handoff.title}" shipped in ${state.check.release}.`, ...checkLines(state.check)].join(" ");
    addDidNotHold(lab, { key: id, study, text, time: state.check.at });
    log.append(() => (state.isArchived ? [] : [{ type: "failure-archived", handoff: id }]));
  }
  return problem;
}
