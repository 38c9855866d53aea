import { termsOf } from "../../../protocols/rule.ts";
import type { Units } from "../../../stats/bootstrap.ts";
import type { UnitSummary } from "../../../stats/rules/kind.ts";
import type { Question } from "../comparison.ts";
import type { Tally } from "../tally.ts";

/** Each unit's total of what the rule judges: its gain over the baseline, or the arm's own value. */
export function unitTotals({ rule }: Question, { units, direction }: Tally): Float64Array {
  if (!termsOf(rule).compares) return units.arm;
  return units.arm.map((total, index) => 0 + direction * (total - (units.baseline[index] ?? 0)));
}

/** Each total over its unit's pairs, so that all units weigh the same. */
export function perPair(totals: Float64Array, { sizes }: Tally): Float64Array {
  return totals.map((total, index) => total / (sizes[index] ?? 1));
}

export function equalUnits(tally: Tally): Units {
  const { arm, armPer, baseline, baselinePer } = tally.units;
  return {
    arm: perPair(arm, tally),
    armPer: perPair(armPer, tally),
    baseline: perPair(baseline, tally),
    baselinePer: perPair(baselinePer, tally),
  };
}

export function summary({ rule }: Question, values: Float64Array, [least, most]: [number, number]): UnitSummary {
  const count = (sign: number): number => values.filter((value) => Math.sign(value) === sign).length;
  // Summed here, since these digits are stored.
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  return {
    ...(termsOf(rule).compares && { better: count(1), worse: count(-1) }),
    deviation: Math.sqrt(squares / Math.max(1, values.length - 1)),
    least,
    most,
  };
}
