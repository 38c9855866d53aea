import { counted } from "../../reports/numbers.ts";
import { type Disagreement, type TrialRow, trialsCsv, trialsOf } from "../../reports/trials.ts";
import { openIntact } from "../../studies/integrity.ts";
import { findLab } from "../../workspace/lab.ts";
import { printable } from "../../workspace/printable.ts";
import type { Common } from "../command.ts";
import { columns, type Result, tell } from "../output.ts";

const mostPairs = 100;
const mostLines = 8;

export function run(options: Common & { csv?: boolean }, id: string): Result {
  const study = openIntact(findLab(options.lab), id);
  const { trials, disagreements, withheld } = trialsOf(study);
  const json = { study: id, trials, disagreements, withheld };
  if (withheld) tell(`Stage "${withheld}" is not decided yet, so its outputs and outcomes are left out.`);
  if (options.csv) return { json, text: trialsCsv(study, trials), isData: true };

  // A loss is what a reader most needs to see.
  const shown = disagreements
    .toSorted((a, b) => Number(b.result === "lost") - Number(a.result === "lost"))
    .slice(0, mostPairs);
  const width = Math.floor(((process.stdout.columns || 100) - 8) / 2);
  const cut = shown.length < disagreements.length ? `, of which ${shown.length} are shown` : "";
  const summary = `${counted(disagreements.length, "disagreement")}${cut}, among ${counted(trials.length, "trial")}. \`lab trials ${id} --csv\` lists every trial.`;
  return { json, text: [...shown.map((pair) => pairText(pair, width)), summary].join("\n\n") };
}

function pairText({ outcome, result, baseline, arm }: Disagreement, width: number): string {
  const sideOf = (row: TrialRow): string[] => [
    ...wrapped(`${row.arm}: ${outcome} = ${row.outcomes[outcome] ?? "no value"}`, width),
    ...(row.stop === "completed" ? [] : wrapped(`[${row.stop}] ${row.error ?? ""}`, width)),
    ...wrapped(row.output?.trim() || "(no output)", width),
  ];
  const [left, right] = [sideOf(baseline), sideOf(arm)];
  const rows = Array.from({ length: Math.max(left.length, right.length) }, (_, at) => [
    "",
    left[at] ?? "",
    "|",
    right[at] ?? "",
  ]);
  const heading = `${result}: stage ${arm.stage}, case ${JSON.stringify(arm.case)}${arm.repeat > 1 ? `, repeat ${arm.repeat}` : ""}`;
  return [heading, ...wrapped(arm.input.trim(), 2 * width).map((line) => `  > ${line}`), columns(rows)].join("\n");
}

function wrapped(text: string, width: number): string[] {
  const lines = printable(text.replace(/\r\n/g, "\n").replaceAll("\t", "  "))
    .split("\n")
    .flatMap((line) => line.match(new RegExp(`.{1,${Math.max(20, width)}}`, "gsu")) ?? [""]);
  return lines.length > mostLines ? [...lines.slice(0, mostLines - 3), "…", ...lines.slice(-2)] : lines;
}
