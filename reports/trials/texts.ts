import { outcomeNamed, scaleOf } from "../../protocols/lookup.ts";
import { trialKey } from "../../studies/record/state.ts";
import { type Evidence, readEvidence } from "../../studies/record/stored-evidence.ts";
import { storedRun } from "../../studies/record/stored-run.ts";
import type { Study } from "../../studies/study.ts";
import { toolLines } from "./evidence.ts";
import { type Turn, transcriptOf } from "./transcript.ts";
import type { TrialRow } from "./trials.ts";

/** Far more than anything shows, so that the leak guard sees whole whatever reaches into the shown part. */
const bytesAtEachEnd = 2 ** 16;

export interface Texts extends Evidence {
  output: string;
  stderr: string;
  tools: string[];
  transcript: Turn[];
}

export function outcomeText({ protocol }: Study, { outcomes }: TrialRow, outcome: string): string {
  const value = outcomes[outcome];
  if (typeof value !== "number") return `${outcome} has no value`;
  const scale = scaleOf(outcomeNamed(protocol, outcome));
  return `${outcome} = ${scale === "binary" ? (value ? "yes" : "no") : Number(value.toPrecision(6))}`;
}

/** What a trial printed, changed and said to models, and what graded it. Nothing, while its row withholds its output. */
export function readTexts(study: Study, row: TrialRow, { transcript = true } = {}): Texts {
  const trial = row.output_file ? study.state.stages.get(row.stage)?.trials.get(trialKey(row)) : undefined;
  if (!trial?.run) return { output: "", stderr: "", diff: null, notes: [], tools: [], transcript: [] };
  const { output, stderr, calls } = storedRun(study, trial.run);
  return {
    output: endsOf(output),
    stderr: endsOf(stderr),
    ...readEvidence(study.outputs, trial),
    tools: toolLines(calls),
    transcript: transcript ? transcriptOf(calls) : [],
  };
}

function endsOf(bytes: Buffer): string {
  const left = bytes.length - 2 * bytesAtEachEnd;
  if (left <= 0) return bytes.toString();
  return `${bytes.subarray(0, bytesAtEachEnd)}\n[… ${left} bytes are left out …]\n${bytes.subarray(-bytesAtEachEnd)}`;
}
