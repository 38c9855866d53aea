import { type Requirement, requirements } from "../../lab/settings/outbound.ts";
import { isEvidence } from "../../protocols/protocol.ts";
import { criticStatus, reviewStatus } from "../../studies/gates/status.ts";
import type { StudyFacts } from "../../studies/schedule/schedule.ts";
import type { Findings } from "../findings/findings.ts";

/** What `require` asks now, and what it asked when the study was registered: a later edit can only add. */
export function requiredOf(...lists: (readonly Requirement[] | undefined)[]): Requirement[] {
  return requirements.filter((name) => lists.some((list = ["replication"]) => list.includes(name)));
}

/** For each thing that a hand-off can need and this arm lacks, a clause that says so. */
export function lacksOf(
  facts: StudyFacts,
  { arms, stages }: Findings,
  arm: string,
): Partial<Record<Requirement, string>> {
  const passed = (role: string): boolean => stages.some((stage) => stage.role === role && stage.passed.includes(arm));
  const hasParity = stages.filter(isEvidence).every(({ conditions }) => conditions.parity?.ok);
  return {
    ...(!["passed", "overruled"].includes(reviewStatus(facts)) && { review: "no reviewer passed the protocol" }),
    ...(!hasParity && { parity: "the trials were not checked for parity with production" }),
    ...(!arms.find((each) => each.arm === arm)?.replicated && {
      replication: passed("replication")
        ? "the replication stage had other rules than the test, or cases that were run before an amendment"
        : "the result was not replicated on fresh cases",
    }),
    ...(!passed("confirmation") && { confirmation: "the result was not confirmed on a production model" }),
    ...(criticStatus(facts, arm) !== "stands" && { critic: "no critic examined the result" }),
  };
}

/** The words of the deviation, which `waivedBy` reads back. */
export function waiverText(names: readonly Requirement[]): string {
  return `Waived for the hand-off: ${names.join(", ")}.`;
}

export function waivedBy(what: string): Requirement[] {
  return requirements.filter((name) => what.includes(name));
}
