import { InputError, Refusal } from "../../common/errors.ts";
import { secretsFor } from "../../protocols/secrets.ts";
import { maskText } from "../../secrets/mask.ts";
import { standsAtHalt } from "../amendments/final-verdict.ts";
import { isExhausted, reviewStatus } from "../gates/status.ts";
import { noteInJournal } from "../record/journal.ts";
import type { Study } from "../study.ts";
import { act } from "./approvals.ts";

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

/** Lets a study run that its reviewer blocked, or could not review. It can't be done in advance of the review. */
export function overrule(study: Study, typed: string, approval?: string): void {
  const reason = stated(study, typed);
  act(study, { action: "overrule" }, approval, (authority) => {
    const { end, paused } = study.state;
    const status = reviewStatus(study);
    const isStuck = status === "blocked" || (status === "awaited" && isExhausted(study, { role: "reviewer" }));
    // The pause is over, and no runner is at work.
    const unpaused = paused ? ([{ type: "resumed" }, { type: "yielded" }] as const) : [];
    if (!end && isStuck) return [{ type: "review-overruled", reason, ...authority }, ...unpaused];
    const isUnread = status === "awaited" && !end;
    const open = isUnread ? "has not been reviewed yet" : "is not blocked";
    throw new Refusal({
      code: "not-blocked",
      message: `"${study.id}" ${end ? `has ended, as ${end.verdict}` : open}.`,
      hint: isUnread
        ? `\`lab run ${study.id}\` asks the reviewer.`
        : "Only a reviewer's block can be overruled. A critic's refutation can't.",
    });
  });
}
