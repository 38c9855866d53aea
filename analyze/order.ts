import { InputError } from "../common/errors.ts";
import { shellWord } from "../common/text.ts";
import type { ResultArm } from "./read/run.ts";

const baselineWord =
  /^(baseline|base|control|before|pre|old|older|prev|previous|prior|orig|original|main|master|trunk|prod|production|stable|reference|champion|without|off)$/;
const armWord =
  /^(after|post|new|newer|next|candidate|treatment|experiment|variant|branch|pr|feature|head|patched|fixed|improved|tuned|challenger|with|on)$/;

/**
 * The first file is the baseline, but a shell sorts `*.csv`, which puts `after` before `before` and `v10` before `v9`.
 * Refuses an order that the names contradict.
 */
export function refuseDoubtfulOrder(arms: readonly ResultArm[]): void {
  const [first, ...rest] = arms;
  if (!first) return;
  const words = arms.map(({ name, file }) => wordsOf(`${name} ${file}`));
  const ranks = words.map((own) => {
    const telling = own.filter((word) => !words.every((others) => others.includes(word)));
    return Number(telling.some((word) => armWord.test(word))) - Number(telling.some((word) => baselineWord.test(word)));
  });
  const [firstRank = 0, ...otherRanks] = ranks;
  const likelier = rest.find(({ file }, at) => {
    const rank = otherRanks[at] ?? 0;
    return rank < firstRank || (rank === firstRank && isSortedAsText(first.file, file));
  });
  if (!likelier) return;
  throw new InputError({
    code: "unclear-baseline",
    message: `The first file, ${first.file}, would be the baseline, but the names suggest ${likelier.file}.`,
    hint: `Say which it is: --baseline ${shellWord(likelier.name)} or --baseline ${shellWord(first.name)}.`,
  });
}

function wordsOf(text: string): string[] {
  return (text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g) ?? []).map((word) => word.toLowerCase());
}

/** Whether the two differ only in their numbers, and the first is first only as text. */
function isSortedAsText(first: string, second: string): boolean {
  const shape = (path: string): string => path.replace(/\d+/g, "0");
  return shape(first) === shape(second) && first < second && first.localeCompare(second, "en", { numeric: true }) > 0;
}
