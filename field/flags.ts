import type { Flag } from "./check.ts";
import { type Period, rangeText } from "./period.ts";
import { percent, volumeShift } from "./shifts.ts";

function oneSource(periods: readonly Period[]): string | undefined {
  const [most] = periods
    .flatMap(({ mixes, conversations }) =>
      mixes.source.map(([source, count]) => ({ source, share: count / conversations })),
    )
    .sort((a, b) => b.share - a.share);
  if (!most || most.share <= 0.5) return undefined;
  return `This speaks mainly for "${most.source}", the source of ${percent(most.share)} of a period's conversations.`;
}

/** The limits of what a look can claim, as sentences that go with its verdict. */
export function flagsOf(before: Period, after: Period): Flag[] {
  const volume = volumeShift(before, after);
  const found: [Flag["code"], string | undefined][] = [
    ["traffic-shift", volume && `${volume} This assumes that the work changed only in ways that are recorded.`],
    ["one-source", oneSource([before, after])],
    ...[before, after].map(({ silence }): (typeof found)[number] => [
      "quiet-spell",
      silence && `This says nothing of the time ${rangeText(silence)}, when nothing was measured.`,
    ]),
  ];
  return found.flatMap(([code, message]) => (message ? [{ code, message }] : []));
}
