import type { Analysed, Analysis } from "../analyze/analyze.ts";
import { counted, listed, oneLine, quoted } from "../common/text.ts";
import type { Comparison } from "../studies/verdicts/comparison.ts";
import { sentence } from "./comparisons/sentence.ts";
import { effectText, meanText, pText } from "./text/numbers.ts";

/** Lays out rows as aligned columns. */
type Align = (rows: readonly (readonly string[])[]) => string;

interface AnalysisParts {
  answers: { comparison: Analysed; headline: string; sentence: string }[];
  /** A header, then a row for each arm. */
  arms: string[][];
  remarks: string[];
  standing: string;
  settling: string[];
}

export function analysisText(analysis: Analysis, align: Align): string {
  const { answers, arms, remarks, standing, settling } = analysisParts(analysis);
  return [
    ...answers.map(({ headline, sentence }) => `${headline}\n${sentence}`),
    align(arms),
    remarks.map((remark) => `- ${remark}`).join("\n"),
    standing,
    settling.join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The answer; what was read; what might make it wrong; what would settle it. */
export function analysisParts(analysis: Analysis): AnalysisParts {
  const { comparisons, arms, notes } = analysis;
  const several = comparisons.length > 1;
  const about = (comparison: Analysed, lines: string[]): string[] =>
    lines.map((line) => (several ? `${comparison.arm}: ${line}` : line));
  const remarks = [
    ...arms.flatMap(reasons),
    ...comparisons.flatMap((comparison) => about(comparison, caveats(comparison, analysis))),
    ...notes,
    ...(several
      ? [`Alpha is divided among ${comparisons.length} arms: ${pText(comparisons[0]?.alpha ?? 0)} each.`]
      : []),
  ];
  return {
    answers: comparisons.map((comparison) => ({
      comparison,
      headline: headline(comparison),
      sentence: sentence(comparison),
    })),
    arms: armRows(analysis),
    remarks,
    standing:
      "Exploratory: the question was put after the results existed. A registered study on new cases can confirm it.",
    settling: comparisons.flatMap((comparison) => about(comparison, settling(comparison, analysis))),
  };
}

function headline(comparison: Analysed): string {
  const { arm, against, verdict, errors_otherwise: errors, unmatched_otherwise: unmatched } = comparison;
  const doubts = [
    ...(errors && errors.verdict !== verdict ? ["the treatment of errors"] : []),
    ...(unmatched ? ["missing trials"] : []),
    ...(comparison.limits_otherwise ? ["the baseline's limits"] : []),
  ];
  const caveat = doubts.length > 0 ? `; it hangs on ${doubts.join(" and on ")}, see below` : "";
  return `${arm} against ${against}: ${verdictText(comparison)} [exploratory${caveat}]`;
}

function verdictText({ verdict, reason }: Comparison): string {
  return reason ? `${verdict} (${reason})` : verdict;
}

function summary(comparison: Comparison): string {
  const { effect, pairs } = comparison;
  return `${verdictText(comparison)}, with an effect of ${effectText(effect, "binary")} over ${counted(pairs, "pair")}`;
}

function armRows({ arms, baseline }: Analysis): string[][] {
  const rare = (["faults", "skipped", "cut_short"] as const).filter((count) => arms.some((arm) => arm[count] > 0));
  const counts = ["passed", "failed", "errors", ...rare] as const;
  return [
    ["arm", ...counts.map((count) => count.replace("_", " ")), "from"],
    ...arms.map((arm) => [
      `${oneLine(arm.name)}${arm.name === baseline && arm.name !== "baseline" ? " (baseline)" : ""}`,
      ...counts.map((count) => String(arm[count])),
      `${arm.file} (${arm.format})`,
    ]),
  ];
}

function reasons(arm: Analysis["arms"][number]): string[] {
  return arm.reasons.map(
    ({ reason, trials, case: id }) =>
      `${arm.name}, ${counted(trials, "trial")} (${trials > 1 ? "such as " : ""}case ${quoted(id)}): ${reason}`,
  );
}

function caveats(comparison: Analysed, { cluster }: Analysis): string[] {
  const { arm, against, unmatched, changed, repeats, clusters, pairs, dominance } = comparison;
  const lines = errorLines(comparison);
  if (unmatched.baseline + unmatched.arm > 0) {
    const sides = `${counted(unmatched.baseline, "trial")} of ${against} and ${unmatched.arm} of ${arm}`;
    lines.push(`Unmatched, and left out: ${sides}, in cases such as ${listed(unmatched.cases.slice(0, 3))}.`);
  }
  if (comparison.unmatched_otherwise) {
    const otherwise = verdictText(comparison.unmatched_otherwise);
    lines.push(`The missing trials could change the verdict: had they all gone against it, it would be ${otherwise}.`);
  }
  if (comparison.limits_otherwise) {
    const otherwise = summary(comparison.limits_otherwise);
    lines.push(`Some gains are on trials where a limit cut ${against} short. Without those gains: ${otherwise}.`);
  }
  if (changed.count > 0) {
    const some = listed(changed.cases.slice(0, 3));
    const fate = changed.paired ? "Paired by --case, although" : "Left out, because";
    lines.push(`${fate} the content differs between the runs: ${counted(changed.count, "case")} (${some}).`);
  }
  if (clusters !== undefined) {
    const why = repeats > 1 ? `Cases have up to ${repeats} repeats. ` : "";
    lines.push(`${why}The ${pairs} pairs are clustered by ${cluster}, into ${counted(clusters, "independent unit")}.`);
  }
  if (dominance) {
    const share = `${meanText(dominance.share, "binary")} of the ${dominance.of}`;
    lines.push(`${quoted(dominance.cluster)} supplies ${share}. Without it: ${summary(dominance.without)}.`);
  }
  if (comparison.reason === "ceiling" && comparison.rule.rule === "no-harm") {
    lines.push("To accept cases that nearly always pass, as a regression suite's do, add --at-ceiling pass.");
  }
  return lines;
}

function errorLines(comparison: Analysed): string[] {
  const { arm, against, errors, dropped, errors_otherwise: otherwise } = comparison;
  if (errors.baseline + errors.arm === 0) return [];
  const sides = `${errors.baseline} of ${against} and ${errors.arm} of ${arm}`;
  const voided = comparison.void > 0 ? `, except faults, which void ${counted(comparison.void, "pair")}` : "";
  const treatment = dropped > 0 ? `drop ${counted(dropped, "pair")}` : `count as fails${voided}`;
  const other = dropped > 0 ? "counted as fails" : "dropped (--drop-errors)";
  const lines = [`Errors (${sides}) ${treatment}.`];
  if (otherwise?.verdict === comparison.verdict) return [`${lines[0]} The verdict is the same with errors ${other}.`];
  if (otherwise) lines.push(`This choice changes the verdict: with errors ${other}, it is ${summary(otherwise)}.`);
  return lines;
}

function settling(comparison: Analysed, { cluster }: Analysis): string[] {
  const { verdict, reason, cases_to_settle: needed, pairs, clusters = pairs } = comparison;
  if (verdict !== "inconclusive") return [];
  if (needed === null) {
    const open = reason === "underpowered" || reason === "size-unsettled";
    return [
      open
        ? "The effect seen is so near the threshold that no practical number of cases would settle it."
        : "More cases like these would not settle it.",
    ];
  }
  const unit = cluster === null || cluster === "case" ? "cases" : `clusters (${cluster})`;
  const more = `${needed - clusters} more than these ${clusters}`;
  if (comparison.lower === -1 && clusters < pairs)
    return [`It takes at least ${needed} ${unit} to settle it, ${more}.`];
  return [`About ${needed} ${unit} in all, ${more}, would settle it four times in five if the rates seen are true.`];
}
