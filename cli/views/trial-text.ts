import { counted } from "../../common/text.ts";
import { type Block, briefDiff, evidenceBlocks } from "../../reports/trials/evidence.ts";
import type { Texts } from "../../reports/trials/texts.ts";
import type { TrialRow } from "../../reports/trials/trials.ts";
import type { Tried } from "../../runner/check/try.ts";
import { cut } from "../../secrets/leaks/cut.ts";

const maxTriedLines = 12;
const maxLineLength = 160;
const maxSystemLength = 1000;

/** A block as a view with few lines shows it. */
export function briefText({ kind, text }: Block): string {
  return kind === "diff" ? briefDiff(text) : text.replace(/\n\s*\n/g, "\n");
}

/** Users' text is indented, so that no line of it can pass for one of the lab's. */
export function labelled(label: string, text: string): string[] {
  const lines = text.trim() ? text.trimEnd().split(/\r?\n/) : [];
  return [`  ${label.replaceAll("\n", " ")}`, ...lines.map((line) => `    ${line}`)];
}

/** An agent's own system prompt runs to pages, and would bury what it did. */
function turnText(speaker: string, text: string): string {
  if (!["system", "developer"].includes(speaker) || text.length <= 2 * maxSystemLength) return text;
  return `${cut(text, maxSystemLength)}\n[… --json has all ${text.length} characters …]`;
}

/** All that is kept of one trial. Its transcript has the tool calls. */
export function wholeTrialLines(trial: TrialRow & Texts, outcomes: readonly string[]): string[] {
  const { stage, arm, repeat, stop, seconds, error, output, stderr, transcript, diff, notes } = trial;
  const time = seconds === null ? "" : ` in ${seconds.toFixed(1)} s`;
  const head = `${arm}, stage ${stage}${repeat > 1 ? `, repeat ${repeat}` : ""}: ${[stop + time, ...outcomes].join(", ")}`;
  return [
    head,
    // Any other error is only the gist of what follows.
    ...(error && ["faulted", "void", "ungradable"].includes(stop) ? labelled("fault", error) : []),
    ...transcript.flatMap(({ speaker, text }) => labelled(speaker, turnText(speaker, text))),
    ...(trial.output_file ? labelled(output.trim() ? "output" : "no output", output) : []),
    ...(stderr.trim() ? labelled("standard error", stderr) : []),
    ...evidenceBlocks({ diff, notes }).flatMap(({ label, text }) => labelled(label, text)),
  ];
}

/** The short transcript and the evidence of `lab check --try`. */
export function triedLines({ transcript, diff, notes }: Tried): string[] {
  const turns = transcript.map(({ speaker, text }) => `${speaker}: ${text}`.replace(/\s+/g, " "));
  return [
    ...(turns.length > 0 ? labelled(`Transcript, ${counted(turns.length, "turn")}:`, fewLines(turns)) : []),
    ...evidenceBlocks({ diff, notes }).flatMap((block) =>
      labelled(
        block.label.replace(/^./, (letter) => letter.toUpperCase()),
        fewLines(briefText(block).split("\n")),
      ),
    ),
  ];
}

function fewLines(all: readonly string[]): string {
  const half = maxTriedLines / 2;
  const left = `[… ${all.length - maxTriedLines} more …]`;
  const lines = all.length > maxTriedLines ? [...all.slice(0, half), left, ...all.slice(-half)] : all;
  return lines.map((line) => cut(line, maxLineLength)).join("\n");
}
