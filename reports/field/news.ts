import { LabError } from "../../common/errors.ts";
import { day } from "../../common/time.ts";
import { FieldLog } from "../../field/checks.ts";
import type { Lab } from "../../lab/lab.ts";
import { checkSentence } from "./check.ts";

/** A shipped result that did not hold. It is news about a study, and no part of its findings, which are fixed. */
export interface FailedCheck {
  study: string;
  handoff: string;
  /** The idea that proposes to undo it. */
  revert: string | null;
  what: string;
  since: string;
}

/** The newest first. */
function readFailedChecks(lab: Lab): FailedCheck[] {
  return [...new FieldLog(lab).states.values()]
    .filter(({ check }) => check.verdict === "did-not-hold")
    .map(({ check, revert = null }) => {
      const { study, handoff, release, at } = check;
      const proposal = revert === null ? "" : ` The idea ${revert} proposes a revert.`;
      const what = `The field check of "${handoff}", shipped in ${release}, says ${checkSentence(check)}${proposal}`;
      return { study, handoff, revert, what, since: at };
    })
    .sort((a, b) => Date.parse(b.since) - Date.parse(a.since));
}

/** The lab can't see a revert being made, so a failed check heads the status for a fixed time. */
export function readRecentFailures(lab: Lab, now: Date): FailedCheck[] {
  return readFailedChecks(lab).filter(({ since }) => now.getTime() - Date.parse(since) < 60 * day);
}

/** A damaged log of field checks, which `lab status` reports, must not keep anyone from a study's findings. */
export function readStudyFailures(lab: Lab, study: string): FailedCheck[] {
  try {
    return readFailedChecks(lab).filter((check) => check.study === study);
  } catch (error) {
    if (error instanceof LabError) return [];
    throw error;
  }
}
