import { Refusal } from "../../workspace/errors.ts";
import { act } from "../approvals.ts";
import { stated } from "../deviations.ts";
import type { Study } from "../study.ts";
import { isExhausted, reviewStatus } from "./standing.ts";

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
