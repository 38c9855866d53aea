import { printable } from "../../common/text.ts";
import { evidenceBlocks } from "../../reports/trials/evidence.ts";
import { readTexts } from "../../reports/trials/texts.ts";
import type { Notable, TrialRow } from "../../reports/trials/trials.ts";
import type { Study } from "../../studies/study.ts";
import { excerpt } from "../../trials/command.ts";
import { columns } from "../output.ts";
import { briefText } from "./trial-text.ts";

const maxLines = 8;

/** A pair side by side, each side `width` wide, or a trial that has no partner. */
export function notableText(study: Study, { outcome, result, baseline, arm }: Notable, width: number): string {
  const head = headOf(result, arm, width);
  if (!baseline) return [...head, ...sideOf(study, arm, outcome, 2 * width).map((line) => `  ${line}`)].join("\n");
  const [left, right] = [sideOf(study, baseline, outcome, width), sideOf(study, arm, outcome, width)];
  const rows = Array.from({ length: Math.max(left.length, right.length) }, (_, at) => [
    "",
    left[at] ?? "",
    "|",
    right[at] ?? "",
  ]);
  return [...head, columns(rows)].join("\n");
}

/** With no disagreement to show, a trial and its labels show what the outputs look like. */
export function sampleText(study: Study, row: TrialRow, width: number): string {
  const item = study.protocol.stages.find(({ id }) => id === row.stage)?.cases.find(({ id }) => id === row.case);
  const labels = Object.entries(item?.labels ?? {}).flatMap(([name, value]) => wrapped(`${name}: ${value}`, 2 * width));
  const side = sideOf(study, row, Object.keys(row.outcomes)[0] ?? "its outcome", 2 * width);
  return [...headOf("for example", row, width), ...[...labels, ...side].map((line) => `  ${line}`)].join("\n");
}

function sideOf(study: Study, row: TrialRow, outcome: string, width: number): string[] {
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
    ...evidenceBlocks(readTexts(study, row, { transcript: false })).flatMap((block) => [
      ...wrapped(`[${block.label}]`, width),
      // Tests print their summary last.
      ...(block.text ? wrapped(briefText(block), width - 2, block.kind === "note" ? 5 : 2) : []).map(
        (line) => `  ${line}`,
      ),
    ]),
  ];
}

function headOf(result: string, { stage, case: id, repeat, input }: TrialRow, width: number): string[] {
  const heading = `${result}: stage ${stage}, case ${JSON.stringify(id)}${repeat > 1 ? `, repeat ${repeat}` : ""}`;
  return [heading, ...wrapped(input.trim(), 2 * width).map((line) => `  > ${line}`)];
}

/** At most `maxLines` lines, of which `last` are from the end. */
function wrapped(text: string, width: number, last = 2): string[] {
  const most = `.{1,${Math.max(20, width)}}`;
  const lines = printable(text.replace(/\r\n/g, "\n").replaceAll("\t", "  "))
    .split("\n")
    .flatMap((line) => line.match(new RegExp(`${most}(?:$|(?<= ))|${most}`, "gsu")) ?? [""]);
  return lines.length > maxLines ? [...lines.slice(0, maxLines - 1 - last), "…", ...lines.slice(-last)] : lines;
}
