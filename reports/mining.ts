import type { Exported } from "../cases/from-transcripts.ts";
import { counted } from "../common/text.ts";
import type { Mined } from "../mining/failures/mine.ts";
import type { Asked } from "../mining/failures/miner.ts";

function minerLines({ model, nothing, found, dropped, unusable, more, problem }: Asked): string[] {
  const read = nothing + found + dropped + unusable;
  const wasted = [
    ...(dropped > 0 ? [`; ${dropped} dropped, which the transcript did not bear out`] : []),
    ...(unusable > 0 ? [`; ${counted(unusable, "answer")} unusable`] : []),
  ];
  return [
    ...(read > 0
      ? [`${model} read ${counted(read, "message")} and found ${found} (model-labelled)${wasted.join("")}.`]
      : []),
    ...(problem ? [problem.message] : []),
    ...(more ? ["Messages are left for the next run."] : []),
  ];
}

/** What a run of the miner did. It quotes no transcript. */
export function minedLines({ files, read, failures, modes, skipped, miner }: Mined): string[] {
  const kinds = new Map<string, number>();
  for (const { kind } of failures) kinds.set(kind, (kinds.get(kind) ?? 0) + 1);
  const split = kinds.size > 0 ? `: ${[...kinds].map(([kind, count]) => `${count} ${kind}`).join(", ")}` : "";
  const candidates = modes.filter(({ state }) => state === "candidate").length;
  return [
    `Read ${read} of ${counted(files, "file")}, and found ${counted(failures.length, "new failure")}${split}.`,
    ...(skipped.length > 0 ? [`${counted(skipped.length, "path")} could not be read in full.`] : []),
    ...(miner ? minerLines(miner) : []),
    ...(modes.length > 0
      ? [`The archive has ${counted(modes.length, "mode")}, with ${counted(candidates, "candidate")}.`]
      : []),
  ];
}

export function exportedLines(
  { sides, lost, repeated, unmatched }: Exported,
  shown: (file: string) => string,
): string[] {
  return [
    ...sides.map(({ side, file, added, positives, controls, conversations }) =>
      file === null
        ? `No case is on the ${side} side yet.`
        : `${shown(file)}: ${counted(positives, "positive")} and ${counted(controls, "control")} from ${counted(conversations, "conversation")}; ${added} added.`,
    ),
    ...(unmatched > 0 ? [`No control was found for ${counted(unmatched, "positive")}.`] : []),
    ...(repeated > 0 ? [`Left out ${counted(repeated, "failure")} with the input of another case.`] : []),
    ...(lost > 0
      ? [`Left out ${counted(lost, "failure")} with no transcript to replay. If it was moved, mine it there.`]
      : []),
  ];
}
