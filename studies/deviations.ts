import { secretsFor } from "../protocols/secrets.ts";
import { InputError, Refusal } from "../workspace/errors.ts";
import { maskText } from "../workspace/secrets.ts";
import { act } from "./approvals.ts";
import { noteInJournal } from "./journal.ts";
import { standsAtHalt } from "./standing.ts";
import type { Study } from "./study.ts";

export function stated(study: Study, reason: string, protocol = study.protocol): string {
  if (reason.trim()) return maskText(reason.trim(), secretsFor(protocol).secrets);
  throw new InputError({
    code: "usage",
    message: "The reason is empty.",
    hint: "Say why, for whoever reads the findings.",
  });
}

export function addDeviation(study: Study, reason: string): void {
  study.append(() => [{ type: "deviation", reason: stated(study, reason) }]);
  noteInJournal(study.lab, { type: "study-deviated", study: study.id, head: study.record.head });
}

/** A runner sees the event within a moment, and stops. */
export function halt(study: Study, typed: string, approval?: string): void {
  const reason = stated(study, typed);
  act(study, { action: "halt" }, approval, (authority) => {
    const { end } = study.state;
    if (!end)
      return [
        { type: "halted", dollars: study.state.spent.dollars, reason, stands: standsAtHalt(study.state), ...authority },
      ];
    const message = `"${study.id}" has ended already, as ${end.verdict}.`;
    throw new Refusal({ code: "ended", message, hint: "To add a remark to its findings, use `lab deviation add`." });
  });
}

/** Sets aside something that the lab requires. `what` is a sentence that says which. */
export function waive(study: Study, what: string, typed: string, approval?: string): void {
  const reason = stated(study, typed);
  act(study, { action: "waive" }, approval, (authority) => [{ type: "waived", what, reason, ...authority }]);
}
