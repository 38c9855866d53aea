import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { bullets, plain, table } from "../markdown.ts";
import { counted, dollarsText, effectText, meanText, pText } from "../numbers.ts";
import { ruleText } from "../rule.ts";
import { sentence } from "../sentence.ts";
import type { Findings } from "./findings.ts";
import type { ArmFindings, StageFindings } from "./stage.ts";

type Block = string | false | null | undefined;

/** The answer first; then each stage, the conditions, the limitations and the deviations. */
export function findingsText(findings: Findings): string {
  const { study, title, hypothesis, verdict, answer, warnings, arms, stages, limitations, deviations } = findings;
  const blocks: Block[] = [
    `# ${plain(title ?? study)}`,
    `${verdict ? `**Verdict: ${verdict}.** ` : ""}${plain(answer)}`,
    ...warnings.map((warning) => `> **Warning.** ${plain(warning)}`),
    hypothesis && `The registered hypothesis: ${plain(hypothesis)}`,
    arms.length > 1 &&
      table(
        ["arm", "against", "changes", "verdict"],
        arms.slice(1).map((arm) => [arm.arm, arm.against ?? "", arm.changes.join(", "), arm.verdict ?? "none"]),
      ),
    ...stages.flatMap(stageBlocks),
    findings.stages_not_run.length > 0 && `Stages not run: ${plain(findings.stages_not_run.join(", "))}.`,
    "## Conditions",
    bullets(conditionsOf(findings)),
    "## Limitations",
    bullets(limitations) || "None were registered or found.",
    "## Deviations",
    bullets(deviations.map(({ at, by, what, reason }) => `${at}, ${by}: ${what} ${reason}`)) || "None.",
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

function stageBlocks(stage: StageFindings): Block[] {
  const { id, role, verdict, decided, comparisons, ranking, arms, subgroups, passed } = stage;
  const others = arms.flatMap(({ arm, others }) => others.map((other) => ({ arm, ...other })));
  const alpha = comparisons[0]?.alpha ?? 0;
  return [
    `## Stage ${plain(id)} (${role}): ${decided ? (verdict ?? `kept ${plain(passed.join(", "))}`) : "not decided"}`,
    role === "pilot" && "A pilot stops nothing and proves nothing.",
    verdict === "void" && "Faults voided more than a fifth of the pairs, so these figures are not evidence.",
    ranking && "A screen only chooses arms. Its rates flatter the winners, and are not evidence.",
    ranking &&
      table(
        ["arm", "successes", "trials"],
        ranking.map(({ arm, successes, trials }) => [arm, successes, trials]),
      ),
    comparisons.length > 0 &&
      table(
        ["arm", "outcome", "rule", ...figures, "p", "verdict"],
        comparisons.map((each) => [
          each.arm,
          each.outcome,
          ruleText(each.rule),
          ...figuresOf(each, each.rule.rule === "threshold", each.clusters),
          pText(each.p),
          each.reason ? `${each.verdict} (${each.reason})` : each.verdict,
        ]),
      ),
    comparisons.length > 0 &&
      `A positive effect is better. Each bound is one-sided, at alpha ${Number(alpha.toPrecision(3))}.`,
    verdict !== "void" && bullets(comparisons.map((each) => `"${each.arm}", ${sentence(each)}`)),
    subgroups.length > 0 && "Registered subgroups, which are described and not tested:",
    subgroups.length > 0 &&
      table(
        ["subgroup", "arm", "outcome", ...figures],
        subgroups.map((each) => {
          const isThreshold = comparisons.some(
            ({ outcome, rule }) => outcome === each.outcome && rule.rule === "threshold",
          );
          return [`${each.label}: ${each.value}`, each.arm, each.outcome, ...figuresOf(each, isThreshold)];
        }),
      ),
    others.length > 0 && "Outcomes that no rule decides here, over the trials that gave a value:",
    others.length > 0 &&
      table(
        ["arm", "outcome", "trials", "value"],
        others.map((each) => [each.arm, each.outcome, each.trials, meanText(each.mean, each.scale)]),
      ),
    armsTable(arms),
    bullets(arms.flatMap(troublesOf)),
  ];
}

const figures = ["pairs", "gained", "lost", "without", "with", "effect", "bounds"];

function figuresOf(
  {
    pairs,
    gained,
    lost,
    means,
    effect,
    lower,
    upper,
    scale,
  }: Pick<Comparison, "pairs" | "gained" | "lost" | "means" | "effect" | "lower" | "upper" | "scale">,
  isThreshold: boolean,
  clusters?: number,
): (string | number)[] {
  const bound = (value: number | null): string => (isThreshold ? meanText : effectText)(value, scale);
  return [
    clusters === undefined ? pairs : `${pairs} in ${counted(clusters, "cluster")}`,
    gained,
    lost,
    meanText(means.baseline, scale),
    meanText(means.arm, scale),
    effectText(isThreshold ? null : effect, scale),
    `${bound(lower).replace(" points", "")} to ${bound(upper)}`,
  ];
}

function armsTable(arms: readonly ArmFindings[]): string {
  const hasModels = arms.some(({ tokens, truncated }) => tokens > 0 || truncated > 0);
  const hasActive = arms.some(({ activity }) => activity);
  return table(
    [
      "arm",
      "trials",
      "stop reasons",
      "faults",
      "void",
      ...(hasModels ? ["truncated", "tokens", "cost"] : []),
      ...(hasActive ? ["active"] : []),
    ],
    arms.map((each) => [
      each.arm,
      each.trials,
      each.stops.map(({ stop, count }) => `${count} ${stop}`).join(", "),
      each.faults.map(({ fault, count }) => `${count} ${fault}`).join(", ") || 0,
      each.void,
      ...(hasModels ? [each.truncated, each.tokens, dollarsText(each.dollars)] : []),
      ...(hasActive ? [each.activity ? `${each.activity.active} of ${each.activity.trials}` : ""] : []),
    ]),
  );
}

function troublesOf({ arm, stops, faults }: ArmFindings): string[] {
  return [
    ...stops.flatMap(({ stop, error }) => (error ? [`"${arm}", ${stop}, printed: ${error}`] : [])),
    ...faults.map(({ fault, blames, message }) => `"${arm}", ${fault}, which blames the ${blames}: ${message}`),
  ];
}

function conditionsOf({ study, hash, registered, ended, arms, stages, cost }: Findings): string[] {
  const lines = [
    `Study ${study}, protocol ${hash}, registered ${registered?.at} by ${registered?.by}${ended ? `, ended ${ended}` : ""}.`,
  ];
  for (const { arm, image } of arms) {
    if (image)
      lines.push(`"${arm}" ran in the image ${image.name}, pinned as ${Object.values(image.pinned).join(", ")}.`);
  }
  for (const { id, conditions, judges } of stages) {
    const { sandbox, platform, regime, parity, answered } = conditions;
    const place = sandbox === "process" ? "as a plain process in a fresh folder" : `in a fresh ${sandbox} container`;
    const facts = Object.entries(regime).map(([fact, { value }]) => `${fact} (${value})`);
    lines.push(
      [
        `Stage ${id}: ${sandbox ? `each command ran ${place}` : "no command ran"}, from ${platform}.`,
        facts.length > 0 && `Guarded: ${facts.join("; ")}.`,
        parity && `Parity with release ${parity.release} was checked on ${counted(parity.facts, "fact")}.`,
        ...Object.entries(answered).map(([alias, name]) => `The model "${alias}" answered as ${name}.`),
        ...judges.map(
          ({ outcome, agreed, examples }) => `The judge of ${outcome} agreed with ${agreed} of ${examples} examples.`,
        ),
      ]
        .filter(Boolean)
        .join(" "),
    );
  }
  if (cost) {
    const unpriced = cost.unpriced > 0 ? `, and ${counted(cost.unpriced, "call")} had no price` : "";
    lines.push(
      `Cost, with judges and retries: ${dollarsText(cost.dollars)} for ${counted(cost.calls, "call")} and ${cost.tokens} tokens${unpriced}.`,
    );
  }
  return lines;
}
