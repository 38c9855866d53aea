import { counted } from "../../../common/text.ts";
import { shortened } from "../../../reports/text/shortened.ts";
import { toneOf } from "../../../reports/text/tone.ts";
import { evidenceBlocks } from "../../../reports/trials/evidence.ts";
import { outcomeText, readTexts } from "../../../reports/trials/texts.ts";
import { notablesOf, type TrialRow, trialsOf } from "../../../reports/trials/trials.ts";
import type { Study } from "../../../studies/study.ts";
import { type Item, type ScreenLine, type TerminalScreen, wrapped } from "./lines.ts";

const maxCharacters = 8000;
const maxTurns = 60;
const sideBySideWidth = 70;

/** The pairs that disagree and those that both arms failed, or every trial; by default the first, if there are any. */
export function trialsScreen(study: Study, kind?: "notable" | "all"): TerminalScreen {
  const found = trialsOf(study, { outputs: false });
  const differing = notablesOf(found);
  const notables = [...differing, ...found.bothFailed];
  const isAll = kind ? kind === "all" : notables.length === 0;
  const notable = study.protocol.arms.length > 1 ? "disagreements" : "shortfalls";
  const item = (first: string, about: string, sides: TrialRow[], row: TrialRow): Item => ({
    key: JSON.stringify([about, row.stage, row.arm, row.case, row.repeat]),
    line: (width) => [
      { text: first, tone: toneOf(first), width: isAll || found.bothFailed.length > 0 ? 13 : 8 },
      { text: `${row.stage} · ${row.arm} · ${about}`, width: Math.min(44, Math.floor(width * 0.4)) },
      { text: caseText(row), width: Math.min(18, Math.floor(width * 0.2)) },
      { text: row.input.slice(0, 200), dim: true },
    ],
    open: () => trialScreen(study, sides, row),
  });
  const items = isAll
    ? found.trials.map((row) => item(row.stop, outcomesText(study, row).join(", ") || "no outcome shown", [row], row))
    : notables.map(({ result, outcome, baseline, arm }) =>
        item(result, outcome, baseline ? [baseline, arm] : [arm], arm),
      );
  const withheld = found.withheld
    ? ` Stage "${found.withheld}" is not decided yet, so its outputs and outcomes are left out.`
    : "";
  const failed = found.bothFailed.length > 0 ? ` Both arms failed ${counted(found.bothFailed.length, "pair")}.` : "";
  const summary = `${isAll ? "" : `${differing.length} among `}${counted(found.trials.length, "trial")}.${failed}${withheld}`;
  return {
    name: isAll ? "trials" : notable,
    head: (width) => [...wrapped(summary, width), []],
    items,
    tab: { label: isAll ? notable : "all trials", open: () => trialsScreen(study, isAll ? "notable" : "all") },
  };
}

function caseText({ case: id, repeat }: TrialRow): string {
  return repeat > 1 ? `${id} #${repeat}` : id;
}

function outcomesText(study: Study, row: TrialRow): string[] {
  return Object.keys(row.outcomes).map((outcome) => outcomeText(study, row, outcome));
}

function trialScreen(study: Study, rows: readonly TrialRow[], own: TrialRow): TerminalScreen {
  const read = rows.map((row) => ({ row, ...readTexts(study, row) }));
  const text = (width: number): ScreenLine[] => {
    const isBeside = read.length > 1 && width >= sideBySideWidth;
    const room = isBeside ? Math.floor((width - 3) / 2) : width;
    const sides = read.map(({ row, output, stderr, transcript, ...evidence }) => [
      ...wrapped(row.arm, room, { bold: true }),
      ...outcomesText(study, row).flatMap((outcome) => wrapped(outcome, room)),
      ...(row.stop === "completed"
        ? []
        : wrapped(`${row.stop}${row.error ? `: ${row.error}` : ""}`, room, { tone: "bad" })),
      ...(row.output_file ? block("output", output, room) : wrapped("No output is shown.", room, { dim: true })),
      ...(stderr.trim() ? block("standard error", stderr, room) : []),
      ...evidenceBlocks(evidence).flatMap(({ label, text }) => block(label, text, room)),
      ...transcript.slice(0, maxTurns).flatMap(({ speaker, text }) => block(speaker, text, room)),
      ...(transcript.length > maxTurns ? block("the rest", `is shown by \`lab trials ${study.id} --case\``, room) : []),
    ]);
    const [left = [], right = []] = sides;
    const beside = Array.from(
      { length: Math.max(left.length, right.length) },
      (_, at): ScreenLine => [
        { text: "", ...left[at]?.[0], width: room + 1 },
        { text: "│", dim: true, width: 2 },
        ...(right[at] ?? []),
      ],
    );
    return [
      ...block("input", own.input, width).slice(1),
      [],
      ...(isBeside ? beside : sides.flatMap((side) => [...side, []])),
    ];
  };
  return { name: `case ${caseText(own)}`, text };
}

function block(label: string, text: string, width: number): ScreenLine[] {
  return [
    [],
    ...wrapped(label, width, { dim: true }),
    ...wrapped(shortened(text.trimEnd(), maxCharacters) || "(none)", width),
  ];
}
