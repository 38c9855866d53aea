import { InputError } from "../../common/errors.ts";
import { counted, printable } from "../../common/text.ts";
import { findLab } from "../../lab/lab.ts";
import {
  type Notable,
  notablesOf,
  type Shortfall,
  type TrialRow,
  trialsCsv,
  trialsOf,
} from "../../reports/trials/trials.ts";
import { switchVersion } from "../../studies/amendments/fold.ts";
import type { Study } from "../../studies/study.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import { excerpt } from "../../trials/command.ts";
import type { Common } from "../command.ts";
import { columns, type Result, tell } from "../output.ts";

const maxPairs = 100;
const maxSamples = 4;
const maxLines = 8;

export function run(options: Common & { csv?: boolean; of?: number }, id: string): Result {
  const study = openIntact(findLab(options.lab), id);
  const { registered, amendments } = study.state;
  const hashes = [registered?.hash, ...amendments.map(({ to }) => to)];
  const hash = hashes[(options.of ?? hashes.length) - 1];
  if (!hash) {
    const message = `"${id}" has only ${counted(hashes.length, "version")}.`;
    throw new InputError({ code: "usage", message, hint: `\`lab findings ${id}\` lists them.` });
  }
  switchVersion(study.state, hash);
  const { trials, disagreements, shortfalls, withheld } = trialsOf(study);
  const json = { study: id, trials, disagreements, shortfalls, withheld };
  if (withheld) tell(`Stage "${withheld}" is not decided yet, so its outputs and outcomes are left out.`);
  if (options.csv) return { json, text: trialsCsv(study, trials), isData: true };

  const width = Math.floor(((process.stdout.columns || 100) - 8) / 2);
  const all = notablesOf({ trials, disagreements, shortfalls, withheld });
  const shown = all
    .slice(0, maxPairs)
    .map((each) => (each.baseline ? pairText(each, each.baseline, width) : shortfallText(each, width)));
  const counts = [
    ...(study.protocol.arms.length > 1 ? [counted(disagreements.length, "disagreement")] : []),
    ...(study.protocol.arms.length === 1 || shortfalls.length > 0 ? [counted(shortfalls.length, "shortfall")] : []),
  ];
  const cut = shown.length < all.length ? `; ${shown.length} are shown` : "";
  const found = all.length === 0 && withheld ? "" : `${counts.join(" and ")} among `;
  const summary = `${found}${counted(trials.length, "trial")}${withheld ? " so far" : ""}${cut}. \`lab trials ${id} --csv\` lists every trial.`;
  const samples = all.length === 0 && !withheld ? samplesOf(study, trials, width) : [];
  return { json, text: [...shown, ...samples, summary].join("\n\n") };
}

/** With no disagreement to show, a few trials and their labels show what the outputs look like. */
function samplesOf({ protocol }: Study, trials: readonly TrialRow[], width: number): string[] {
  return trials.slice(0, maxSamples).map((row) => {
    const item = protocol.stages.find(({ id }) => id === row.stage)?.cases.find(({ id }) => id === row.case);
    const labels = Object.entries(item?.labels ?? {}).flatMap(([name, value]) =>
      wrapped(`${name}: ${value}`, 2 * width),
    );
    const side = sideOf(row, Object.keys(row.outcomes)[0] ?? "its outcome", 2 * width);
    return [...headOf("for example", row, width), ...[...labels, ...side].map((line) => `  ${line}`)].join("\n");
  });
}

function sideOf(row: TrialRow, outcome: string, width: number): string[] {
  const value = row.outcomes[outcome];
  // With no error text, the record keeps the output's gist in its place.
  const error = row.error && row.error !== excerpt(Buffer.from(row.output ?? "")) ? row.error : "";
  return [
    ...wrapped(
      `${row.arm}: ${outcome} = ${typeof value === "number" ? Number(value.toPrecision(6)) : "no value"}`,
      width,
    ),
    ...(row.stop === "completed" && !error ? [] : wrapped(`[${row.stop}] ${error}`, width)),
    ...(row.thinking ? wrapped(`[thinking, not graded] ${row.thinking}`, width) : []),
    ...wrapped(row.output?.trim() || "(no output)", width),
  ];
}

function headOf(result: string, { stage, case: id, repeat, input }: TrialRow, width: number): string[] {
  const heading = `${result}: stage ${stage}, case ${JSON.stringify(id)}${repeat > 1 ? `, repeat ${repeat}` : ""}`;
  return [heading, ...wrapped(input.trim(), 2 * width).map((line) => `  > ${line}`)];
}

function shortfallText({ outcome, arm }: Shortfall, width: number): string {
  return [...headOf("short", arm, width), ...sideOf(arm, outcome, 2 * width).map((line) => `  ${line}`)].join("\n");
}

function pairText({ outcome, result, arm }: Notable, baseline: TrialRow, width: number): string {
  const [left, right] = [sideOf(baseline, outcome, width), sideOf(arm, outcome, width)];
  const rows = Array.from({ length: Math.max(left.length, right.length) }, (_, at) => [
    "",
    left[at] ?? "",
    "|",
    right[at] ?? "",
  ]);
  return [...headOf(result, arm, width), columns(rows)].join("\n");
}

function wrapped(text: string, width: number): string[] {
  const most = `.{1,${Math.max(20, width)}}`;
  const lines = printable(text.replace(/\r\n/g, "\n").replaceAll("\t", "  "))
    .split("\n")
    .flatMap((line) => line.match(new RegExp(`${most}(?:$|(?<= ))|${most}`, "gsu")) ?? [""]);
  return lines.length > maxLines ? [...lines.slice(0, maxLines - 3), "…", ...lines.slice(-2)] : lines;
}
