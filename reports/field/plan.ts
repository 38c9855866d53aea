import type { FieldPlan } from "../../protocols/protocol.ts";

export function projectedText({ change, relative }: FieldPlan["projections"][number]): string {
  const size = relative ? `${Number((change * 100).toPrecision(12))}%` : String(change);
  return change > 0 ? `+${size}` : size;
}

/** The field check to come, in plain sentences. */
export function fieldPlanText(plan: FieldPlan | undefined): string {
  if (!plan) return "No field check was registered, so nothing will show whether this holds in production.";
  const { measure, from, better, rule, size, looks, projections } = plan;
  const [improves, worsens] = better === "higher" ? ["rises", "fall"] : ["falls", "rise"];
  const test =
    rule === "helps" ? `it ${improves} by at least ${size}` : `a ${worsens} of more than ${size} is ruled out`;
  const projected = projections.map((each) => `${each.measure} ${projectedText(each)}`).join(", ");
  return [
    `Once this has shipped, "${measure}" in production's ${from} is compared before and after the release.`,
    `The result holds if ${test}.`,
    `The lab looks after ${looks.slice(0, -1).join(", ")} and ${looks.at(-1)} days, and stops at the first answer.`,
    ...(projected ? [`Projected for a conversation: ${projected}.`] : []),
  ].join(" ");
}
