import { day } from "../common/time.ts";
import { studentCritical } from "../stats/student.ts";
import { rateDifference } from "../stats/two-samples.ts";
import type { Flag } from "./check.ts";
import type { Label } from "./conversation.ts";
import { type Period, rangeText, type Summary, summaryIn } from "./period.ts";

const percent = (share: number): string => `${Math.round(share * 100)}%`;

interface Shares {
  before: number;
  after: number;
}

/** Whether a share moved by at least `least`, and by more than chance would move it. */
function moved(counts: Shares, before: Period, after: Period, least: number): Shares | undefined {
  const shares = { before: counts.before / before.conversations, after: counts.after / after.conversations };
  if (Math.abs(shares.after - shares.before) < least) return undefined;
  const first = { sum: counts.before, size: before.conversations };
  const { lower, upper } = rateDifference(first, { sum: counts.after, size: after.conversations }, 0.002);
  return lower > 0 || upper < 0 ? shares : undefined;
}

/** The value of a label whose share moved most, in words. */
export function shiftOf(label: Label, before: Period, after: Period, least: number): string | undefined {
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

function volumeShift(before: Period, after: Period): string | undefined {
  const [first, second] = [before, after].map((each) => (each.conversations * day) / (each.to - each.from));
  if (!first || !second || Math.max(first / second, second / first) < 1.5) return undefined;
  return `There were ${first.toFixed(1)} conversations a day before, and ${second.toFixed(1)} after.`;
}

function oneSource(period: Period, side: string): string | undefined {
  const [source, count = 0] = period.mixes.source[0] ?? [];
  if (count <= period.conversations / 2) return undefined;
  return `${percent(count / period.conversations)} of conversations ${side} the release came from "${source}".`;
}

/** Whether the days' means slope within the periods, beyond chance, by enough to make half of the change between them. */
function hasTrend(first: Summary, second: Summary, daysApart: number): boolean {
  const points = [first, second].flatMap(({ days, sum, size }) => {
    const middle = days.reduce((total, each) => total + each.at * each.size, 0) / size;
    return days.map((each) => ({ x: each.at - middle, y: each.sum / each.size - sum / size, weight: each.size }));
  });
  const total = (of: (x: number, y: number) => number): number =>
    points.reduce((sum, { x, y, weight }) => sum + weight * of(x, y), 0);
  const [spread, degrees] = [total((x) => x ** 2), points.length - 3];
  const slope = total((x, y) => x * y) / spread;
  const error = Math.sqrt(total((x, y) => (y - slope * x) ** 2) / degrees / spread);
  const change = second.sum / second.size - first.sum / first.size;
  return Math.abs(slope) > studentCritical(0.025, degrees) * error && (slope * daysApart) / change > 0.5;
}

/** What else differs between the periods, and might be behind the difference. */
export function flagsOf(before: Period, after: Period, measure: string): Flag[] {
  const [first, second] = [summaryIn(before, measure), summaryIn(after, measure)];
  const measured = moved({ before: first.size, after: second.size }, before, after, 0.05);
  const hasVanished = second.sum === 0 && second.squares === 0 && first.sum !== 0;
  const found: [Flag["code"], string | false | undefined][] = [
    ["traffic-shift", volumeShift(before, after)],
    ["traffic-shift", shiftOf("category", before, after, 0.1)],
    ["traffic-shift", shiftOf("mode", before, after, 0.1)],
    ["traffic-shift", shiftOf("source", before, after, 0.1)],
    ["one-source", oneSource(before, "before")],
    ["one-source", oneSource(after, "after")],
    ["model-changed", shiftOf("model", before, after, 0.05)],
    ["grader-changed", shiftOf("grader", before, after, 0.05)],
    [
      "unmeasured",
      measured &&
        `${percent(measured.before)} of conversations had a value before, and ${percent(measured.after)} after.`,
    ],
    ["quiet-spell", before.silence && `Nothing is measured ${rangeText(before.silence)}.`],
    ["quiet-spell", after.silence && `Nothing is measured ${rangeText(after.silence)}.`],
    [
      "straddling",
      after.across > after.conversations / 10 &&
        `${after.across} conversations run across the release, and are left out.`,
    ],
    [
      "trend",
      hasTrend(first, second, (after.to - before.from) / day / 2) &&
        "It drifts that way within the periods too, so it may have got there without the release.",
    ],
    ["vanished", hasVanished && "It is 0 in every conversation since the release. Check that it is still recorded."],
  ];
  return found.flatMap(([code, message]) => (message ? [{ code, message }] : []));
}
