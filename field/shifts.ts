import { day } from "../common/time.ts";
import { rateDifference } from "../stats/two-samples.ts";
import type { Label } from "./conversation.ts";
import { type Period, summaryIn } from "./period.ts";

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

interface Shares {
  before: number;
  after: number;
}

/** The shares, if they moved by at least `least`, and by more than chance would move them. */
function moved(counts: Shares, before: Period, after: Period, least: number): Shares | undefined {
  const shares = { before: counts.before / before.conversations, after: counts.after / after.conversations };
  if (Math.abs(shares.after - shares.before) <= least * (1 - 1e-9)) return undefined;
  const first = { sum: counts.before, size: before.conversations };
  const { lower, upper } = rateDifference(first, { sum: counts.after, size: after.conversations }, 0.002);
  return lower > 0 || upper < 0 ? shares : undefined;
}

/** The value of a label whose share moved most, in words. */
export function labelShift(label: Label, before: Period, after: Period, least: number): string | undefined {
  const countsOf = ({ mixes }: Period): Map<string, number> =>
    new Map(mixes[label].map(([value, count]) => [value, count]));
  const [earlier, later] = [countsOf(before), countsOf(after)];
  const size = ({ before, after }: Shares): number => Math.abs(after - before);
  const [most] = [...new Set([...later.keys(), ...earlier.keys()])]
    .flatMap((value) => {
      const shares = moved({ before: earlier.get(value) ?? 0, after: later.get(value) ?? 0 }, before, after, least);
      return shares ? [{ value, ...shares }] : [];
    })
    .sort((a, b) => size(b) - size(a));
  if (!most) return undefined;
  return `The ${label} "${most.value}" had ${percent(most.before)} of conversations before, and ${percent(most.after)} after.`;
}

export function volumeShift(before: Period, after: Period): string | undefined {
  const [first, second] = [before, after].map((each) => (each.conversations * day) / (each.to - each.from));
  if (!first || !second || Math.max(first / second, second / first) < 1.5) return undefined;
  return `There were ${first.toFixed(1)} conversations a day before, and ${second.toFixed(1)} after.`;
}

/** A change in the share of conversations that have a value. */
export function coverageShift(before: Period, after: Period, measure: string): string | undefined {
  const counts = { before: summaryIn(before, measure).size, after: summaryIn(after, measure).size };
  const shares = moved(counts, before, after, 0.02);
  return (
    shares &&
    `${percent(shares.before)} of conversations had a value of "${measure}" before, and ${percent(shares.after)} after.`
  );
}
