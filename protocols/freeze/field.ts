import { columnKey } from "../../input/table.ts";
import type { Draft } from "../draft/draft.ts";
import type { FieldPlan } from "../protocol.ts";

export function freezeField(draft: Draft): FieldPlan | undefined {
  if (!draft.value.field) return undefined;
  const { measure, from = "telemetry", better, min_effect, margin, days = 14, projections = {} } = draft.value.field;
  const size = min_effect ?? margin;
  if (size === undefined || (min_effect !== undefined && margin !== undefined)) {
    const hint = "Give `min_effect: 0.05` if the measure should improve, or `margin: 0.05` if it must not worsen.";
    throw draft.error(["field"], "bad-value", "`field` needs one of `min_effect` and `margin`.", hint);
  }
  return {
    measure: columnKey(measure),
    from,
    better,
    rule: margin === undefined ? "helps" : "no-harm",
    size,
    looks: [days, 2 * days, 4 * days],
    alpha: 0.05,
    projections: Object.entries(projections)
      .map(([name, typed]) => {
        const relative = typed.endsWith("%");
        return { measure: columnKey(name), change: Number.parseFloat(typed) / (relative ? 100 : 1), relative };
      })
      .sort((a, b) => (a.measure < b.measure ? -1 : 1)),
  };
}
