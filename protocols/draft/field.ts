import { choice, fields, integer, map, number, text } from "../../workspace/input/schema.ts";
import { columnKey } from "../../workspace/input/table.ts";
import type { Draft } from "./draft.ts";

export const fieldSchema = fields(
  {
    measure: text("A column of the telemetry; or, of transcripts, a kind of failure such as `tool-error`.", {
      pattern: "\\S",
    }),
    from: choice(["telemetry", "transcripts"], "Where it is measured. Default: telemetry."),
    better: choice(["higher", "lower"], "Which way the measure should move: `higher` or `lower`."),
    min_effect: number("The least improvement that matters, in the measure's unit: 0.05 is 5 points of a rate.", {
      exclusiveMinimum: 0,
    }),
    margin: number("In place of `min_effect`: the most worsening that is tolerable.", { exclusiveMinimum: 0 }),
    days: integer("From the release to the first look; the others are at twice and four times this. Default: 14.", {
      minimum: 7,
      maximum: 365,
    }),
    projections: map(
      text("The change in a conversation's mean, with its sign: `+5%`, `-1200` or `0`.", {
        pattern: "^([+-]\\d+(\\.\\d+)?|0) ?%?$",
      }),
      "What should happen to other measures, such as `{ cost: +5%, prompt_tokens: -1200 }`.",
    ),
  },
  ["measure", "better"],
  "The check in production, once the change has shipped.",
);

export interface FieldPlan {
  measure: string;
  from: "telemetry" | "transcripts";
  better: "higher" | "lower";
  rule: "helps" | "no-harm";
  /** The least effect for `helps`, and the margin for `no-harm`. */
  size: number;
  /** Days from the release to each look. */
  looks: number[];
  /** Shared equally among the looks. */
  alpha: number;
  /** A relative change is a share of the mean before. */
  projections: { measure: string; change: number; relative: boolean }[];
}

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
