import { InputError, type Place } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";

/** The numbers that one arm of a table holds, to tell scores from totals and from other measures. */
export class ScoreCounts {
  count = 0;
  sum = 0;
  least = Infinity;
  most = -Infinity;
  /** How many are neither 0 nor 1. */
  graded = 0;
  last = 0;
  lastCase = "";

  add(value: number, id: string): void {
    this.count++;
    this.sum += value;
    this.least = Math.min(this.least, value);
    this.most = Math.max(this.most, value);
    if (isGraded(value)) this.graded++;
    this.last = value;
    this.lastCase = id;
  }
}

export function isGraded(value: number | undefined): boolean {
  return value !== undefined && value !== 0 && value !== 1;
}

export const totalName = /^\W*((grand |sub-?)?totals?|overall)(\W*|\s*\(.*\))$/i;
/** A case may well be called one of these, so it takes a second sign: the last place, or a score that is not 0 or 1. */
export const summaryName = /^\W*(sum|mean|median|average|avg|all|summary|accuracy|pass[ _]rate)\W*$/i;

export function totalsRow(label: string, at: Place): InputError {
  return new InputError({
    code: "totals-row",
    at,
    message: `The row ${quoted(label)} looks like a total or an average of the others, and not a case.`,
    hint: "Remove it. If it is a case, give it another name and don't put it last.",
  });
}

/** Whether the last case, whatever it is called, holds each arm's sum or pass rate. */
export function endsInTotals(tallies: readonly ScoreCounts[], lastCase: string): boolean {
  const ending = tallies.filter((tally) => tally.lastCase === lastCase);
  return ending.some(({ last }) => isGraded(last)) && ending.every(sumsUp);
}

function sumsUp({ count, sum, graded, last }: ScoreCounts): boolean {
  if (count < 5) return false;
  const above = sum - last;
  const rate = above / (count - 1);
  if (Math.abs(last - above) <= Math.abs(above) / 1000) return true;
  const isBinary = graded === Number(isGraded(last));
  return isBinary && (Math.abs(last - rate) < 0.0051 || Math.abs(last - 100 * rate) < 0.51);
}

/** Refuses a column that was only guessed to be an arm, if its numbers are plainly of another kind. */
export function refuseOtherScales(file: string, tallies: ReadonlyMap<string, ScoreCounts>, baseline: string): void {
  const usual = tallies.get(baseline);
  for (const [name, tally] of tallies) {
    if (!usual || !(outscales(tally, usual) || outscales(usual, tally))) continue;
    throw new InputError({
      code: "scales-differ",
      at: { file },
      message: `The column ${quoted(name)} (${span(tally)}) is not on the scale of ${quoted(baseline)} (${span(usual)}), so it may be no arm.`,
      hint: "Name the columns that are arms, the baseline too, each with --pass.",
    });
  }
}

function outscales(one: ScoreCounts, other: ScoreCounts): boolean {
  const size = ({ least, most }: ScoreCounts): number => Math.max(-least, most);
  if (size(other) > 1) return size(one) > 5 * size(other);
  return size(one) > 1 || (other.graded === 0 && other.count >= 10 && one.graded * 2 > one.count);
}

function span({ least, most, graded }: ScoreCounts): string {
  return graded === 0 ? "only 0 or 1" : `from ${least} to ${most}`;
}
