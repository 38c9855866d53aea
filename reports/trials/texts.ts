import { outcomeNamed, scaleOf } from "../../protocols/protocol.ts";
import { trialKey } from "../../studies/record/state.ts";
import { storedRun } from "../../studies/record/stored-run.ts";
import type { Study } from "../../studies/study.ts";
import { type Turn, transcriptOf } from "./transcript.ts";
import type { TrialRow } from "./trials.ts";

/** Far more than anything shows, so that the leak guard sees whole whatever reaches into the shown part. */
const bytesAtEachEnd = 2 ** 16;

interface Texts {
  output: string;
  stderr: string;
  transcript: Turn[];
}

export function outcomeText({ protocol }: Study, { outcomes }: TrialRow, outcome: string): string {
  const value = outcomes[outcome];
  if (typeof value !== "number") return `${outcome} has no value`;
  const scale = scaleOf(outcomeNamed(protocol, outcome));
  return `${outcome} = ${scale === "binary" ? (value ? "yes" : "no") : Number(value.toPrecision(6))}`;
}

/** What a trial printed and said to models. Nothing, while its row withholds its output. */
export function textsOf(study: Study, row: TrialRow): Texts {
  const run = row.output_file && study.state.stages.get(row.stage)?.trials.get(trialKey(row))?.run;
  if (!run) return { output: "", stderr: "", transcript: [] };
  const { output, stderr, calls } = storedRun(study, run);
  return { output: endsOf(output), stderr: endsOf(stderr), transcript: transcriptOf(calls) };
}

function endsOf(bytes: Buffer): string {
  const left = bytes.length - 2 * bytesAtEachEnd;
  if (left <= 0) return bytes.toString();
  return `${bytes.subarray(0, bytesAtEachEnd)}\n[… ${left} bytes are left out …]\n${bytes.subarray(-bytesAtEachEnd)}`;
}
