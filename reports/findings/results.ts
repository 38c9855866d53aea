import { capitalised } from "../../common/text.ts";
import { termsOf } from "../../protocols/rule.ts";
import { holds } from "../../studies/verdicts/combine.ts";
import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { hasCollapsed, isDoubtful, reading } from "../comparisons/reading.ts";
import { ruleText, valueText } from "../comparisons/rule.ts";
import { pooledEffect } from "../comparisons/scope.ts";
import { figures, finding, sampleText } from "../comparisons/sentence.ts";
import { bullets, plain, table } from "../text/markdown.ts";
import { effectText, meanText, pText } from "../text/numbers.ts";
import type { Described, StageFindings } from "./stage.ts";

type Column<Row> = [header: string, cell: (row: Row) => string | number];

/** A section for each outcome that a stage decides. What `answer` has said already is not said again. */
export function resultBlocks(stage: StageFindings, answer: string): string[] {
  return [...new Set(stage.comparisons.map(({ outcome }) => outcome))].flatMap((outcome) => {
    const rows = stage.comparisons.filter((each) => each.outcome === outcome);
    const subgroups = stage.subgroups.filter((each) => each.outcome === outcome);
    const [first] = rows;
    if (!first) return [];
    const isVoid = stage.verdict === "void";
    const sizes = new Set(rows.map(sampleText));
    const untold = rows.filter(
      (row) =>
        (!holds(row.verdict) || isDoubtful(row)) && !(answer.includes(figures(row)) && answer.includes(reading(row))),
    );
    return [
      `### ${plain(`${outcome}: ${ruleText(first.rule)}`)}`,
      caption(first, rows, sizes.size === 1),
      tableOf(rows, [
        ["arm", ({ arm }) => arm],
        ...(sizes.size > 1 ? [sampleColumn(first)] : []),
        ...figureColumns(first),
        ...(termsOf(first.rule).claimsGain ? [["p", ({ p }) => pText(p)] satisfies Column<Comparison>] : []),
        ...(rows.some(({ bootstrap }) => bootstrap) ? [bootstrapColumn] : []),
        ["verdict", ({ verdict }) => (isVoid ? "void" : verdict)],
      ]),
      isVoid || stage.role === "pilot"
        ? ""
        : bullets(untold.map((row) => `${capitalised(finding(row))}. ${reading(row, true)}`)),
      ...[...new Set(subgroups.map(({ label }) => label))].flatMap((label) => [
        plain(`By ${label}, described and not tested:`),
        tableOf(
          subgroups.filter((each) => each.label === label),
          [
            [label, ({ value }) => value || "(none)"],
            ...(rows.length > 1 ? [["arm", ({ arm }) => arm] satisfies Column<Described>] : []),
            sampleColumn(first),
            ...figureColumns(first),
          ],
        ),
      ]),
    ];
  });
}

function tableOf<Row>(rows: readonly Row[], columns: readonly Column<Row>[]): string {
  return table(
    columns.map(([header]) => header),
    rows.map((row) => columns.map(([, cell]) => cell(row))),
  );
}

const bootstrapColumn: Column<Comparison> = [
  "bootstrap (not tested)",
  (row) =>
    row.bootstrap ? `${valueText(row.bootstrap.lower, row)} to ${valueText(row.bootstrap.upper, row)}` : "none",
];

function sampleColumn({ rule }: Comparison): Column<Described> {
  return [termsOf(rule).compares ? "pairs" : "trials", ({ pairs }) => pairs];
}

function caption(first: Comparison, rows: readonly Comparison[], hasOneSize: boolean): string {
  const hasStopped = rows.some(({ stopped }) => stopped);
  const { rule, scale, better, alpha } = first;
  const sign = better === "lower" ? "Lower is better, so a fall is a positive effect" : "A positive effect is better";
  return [
    hasOneSize && `${sampleText(first)}.`,
    termsOf(rule).compares && `${sign}${scale === "binary" ? ", in points" : ""}.`,
    rows.some((row) => pooledEffect(row) !== null) &&
      "The effect and its bounds weigh all clusters alike, whatever their size.",
    `Each bound is one-sided, at alpha ${Number(alpha.toPrecision(3))}${hasStopped ? ", or a quarter of that after an early stop" : ""}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function figureColumns({ rule, scale, against }: Comparison): Column<Described>[] {
  const mean = (value: number | null): string => meanText(value, scale);
  const effect = (value: number | null): string => effectText(value, scale).replace(" points", "");
  const bounds = (text: typeof mean): Column<Described> => [
    "bounds",
    ({ lower, upper }) =>
      (lower === null && upper === null) || hasCollapsed({ lower, upper })
        ? "none"
        : `${text(lower)} to ${text(upper)}`,
  ];
  const without: Column<Described> = ["without", ({ means }) => mean(means.baseline)];
  const own: Column<Described> = [against === null ? "value" : "with", ({ means }) => mean(means.arm)];
  if (!termsOf(rule).compares) return [...(against === null ? [] : [without]), own, bounds(mean)];
  const counts: Column<Described>[] = [
    ["gained", ({ gained }) => gained],
    ["lost", ({ lost }) => lost],
  ];
  return [
    without,
    own,
    ...(scale === "ratio" ? [] : counts),
    ["effect", (row) => effect(row.means.arm === null || row.means.baseline === null ? null : row.effect)],
    bounds(effect),
  ];
}
