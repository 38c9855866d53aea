import { sum as sumOf } from "simple-statistics";
import type { Bounds } from "../stats/binomial.ts";
import { studentCritical } from "../stats/student.ts";
import type { Label } from "./conversation.ts";
import { type Period, type Spread, summaryIn } from "./period.ts";

const nothing: Spread = { sum: 0, size: 0, squares: 0 };
/** A value with a smaller share of both periods is counted with the rest. */
const minShare = 0.02;

/** What is left of a whole without these parts. */
function restOf(whole: Spread, parts: readonly Spread[]): Spread {
  const raw = ({ sum, size, squares }: Spread): number => (size > 0 ? squares + sum ** 2 / size : 0);
  const less = (of: (each: Spread) => number): number => of(whole) - sumOf(parts.map(of));
  const [sum, size] = [less((each) => each.sum), less((each) => each.size)];
  return size > 0 ? { sum, size, squares: Math.max(0, less(raw) - sum ** 2 / size) } : nothing;
}

/**
 * The change among conversations that share a value of the label, which no shift in its mix can make or hide: the
 * Mantel–Haenszel mean of the changes within values. Undefined if under `fewest` conversations on one side
 * share a value with the other side.
 */
export function changeAmongAlike(
  label: Label,
  periods: { before: Period; after: Period },
  measure: string,
  { alpha, fewest }: { alpha: number; fewest: number },
): (Bounds & { change: number }) | undefined {
  const common = new Set(
    Object.values(periods).flatMap(({ mixes, conversations }) =>
      mixes[label].flatMap(([value, count]) => (count >= minShare * conversations ? [value] : [])),
    ),
  );
  const partsOf = (period: Period): Spread[] => {
    const parts = [...common].map((value) => period.mixes[label].find(([own]) => own === value)?.[2] ?? nothing);
    return [...parts, restOf(summaryIn(period, measure), parts)];
  };
  const later = partsOf(periods.after);
  const strata = partsOf(periods.before)
    .map((first, at) => ({ first, second: later[at] ?? nothing }))
    .filter(({ first, second }) => first.size > 0 && second.size > 0)
    .map((each) => ({ ...each, weight: 1 / (1 / each.first.size + 1 / each.second.size) }));
  const total = (of: (stratum: (typeof strata)[number]) => number): number => sumOf(strata.map(of));
  const fewer = Math.min(
    total(({ first }) => first.size),
    total(({ second }) => second.size),
  );
  if (fewer < fewest) return undefined;

  const weights = total(({ weight }) => weight);
  const change = total(({ first, second, weight }) => weight * (second.sum / second.size - first.sum / first.size));
  const variance = total(({ first, second, weight }) => {
    // A handful of conversations may happen not to vary, so neither side is taken to vary less than both do.
    const pooled = (first.squares + second.squares) / Math.max(1, first.size + second.size - 2);
    const part = ({ squares, size }: Spread): number => Math.max(pooled, squares / Math.max(1, size - 1)) / size;
    return weight ** 2 * (part(first) + part(second));
  });
  const reach = studentCritical(alpha, fewer - 1) * Math.sqrt(variance);
  return { change: change / weights, lower: (change - reach) / weights, upper: (change + reach) / weights };
}
