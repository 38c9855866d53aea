import type { Handoff } from "../../archive/handoffs/handoffs.ts";
import type { InputError } from "../../common/errors.ts";
import { advanceCheck, startCheck } from "../../field/advance.ts";
import type { FieldLog } from "../../field/checks.ts";
import { addDidNotHold } from "../../mining/failures/failures.ts";
import { checkLines } from "../../reports/field/check.ts";
import type { TickContext } from "../tick/task.ts";

/** Brings a shipped hand-off's check up to date. Every step can be repeated after a kill. */
export function checkField(
  { lab, settings, now }: TickContext,
  log: FieldLog,
  handoff: Handoff,
): InputError | undefined {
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
