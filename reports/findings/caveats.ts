import { counted, listText } from "../../common/text.ts";
import { repeatedInputs } from "../../protocols/labels.ts";
import { allMeasures, judgesOf, partsOf } from "../../protocols/measures.ts";
import { armNamed, isEvidence, type Protocol } from "../../protocols/protocol.ts";
import { termsOf } from "../../protocols/rule.ts";
import type { Comparison } from "../../studies/verdicts/comparison.ts";
import { absent } from "../../trials/regime/regime.ts";
import { armText } from "../comparisons/sentence.ts";
import { parityLimitations } from "../parity/differences.ts";
import { effectText, meanText } from "../text/numbers.ts";
import type { StageFindings } from "./stage.ts";

const maxNamed = 6;

/** What could change how the answer is read, and so stands right beneath it. */
export function warningsOf(protocol: Protocol, stage: StageFindings): string[] {
  const warnings: string[] = [];
  const where = `In stage "${stage.id}"`;
  const countsTokens = allMeasures(protocol).some(({ kind }) => kind === "tokens" || kind === "cost");
  for (const {
    arm,
    trials,
    stops,
    truncated,
    estimated,
    masked,
    no_room,
    missing,
    identical,
    activity,
  } of stage.arms) {
    const failed = stops.filter(({ stop }) => stop !== "completed");
    const count = failed.reduce((sum, each) => sum + each.count, 0);
    const [most] = failed;
    if (most && count * 10 >= trials) {
      const said = most.error ? `, with: ${most.error}` : ".";
      warnings.push(
        `${where}, ${count} of ${trials} trials of ${armText(arm)} did not complete, and count against it. ${failed.length > 1 ? "The commonest" : "The"} stop reason: ${most.stop}${said}`,
      );
    }
    for (const { outcome, count } of missing) {
      warnings.push(
        `${where}, ${count} of ${trials} trials of ${armText(arm)} printed nothing that ${outcome} could read, and took the worst value seen.`,
      );
    }
    if (masked > 0) {
      warnings.push(
        `${where}, ${masked} of ${trials} trials of ${armText(arm)} gave a secret away. It is masked in what is stored and judged.`,
      );
    }
    if (no_room > 0) {
      warnings.push(
        `${where}, ${no_room} of ${trials} trials of ${armText(arm)} complained of a full disk, and were scored as they ended. If the disk was at fault, this result is not evidence: make room, and run the study again.`,
      );
    }
    if (estimated > 0 && countsTokens) {
      warnings.push(
        `${where}, the provider counted no tokens in ${estimated} of ${trials} trials of ${armText(arm)}. The lab estimated them from the text, which may account for a difference in tokens or cost.`,
      );
    }
    const other = stage.arms.find((each) => each.arm === armNamed(protocol, arm).against);
    if (other && other.truncated !== truncated) {
      warnings.push(
        `${where}, a model's answer was truncated in ${counted(truncated, "trial")} of "${arm}" and ${other.truncated} of "${other.arm}", so max_tokens may account for a difference.`,
      );
    }
    if (identical) {
      warnings.push(
        `${where}, "${arm}" and "${other?.arm}" gave identical output in every pair. Check that the change reaches the subject.`,
      );
    }
    if (activity && activity.active < activity.trials / 2) {
      warnings.push(
        `${where}, the change of "${arm}" was active in only ${activity.active} of ${activity.trials} trials.`,
      );
    }
  }
  const frozen = protocol.stages.find(({ id }) => id === stage.id);
  const repeated = frozen && isEvidence(frozen) ? repeatedInputs(frozen) : 0;
  if (repeated > 0) {
    warnings.push(
      `${where}, ${counted(repeated, "case")} had the input of an earlier one, and counted as independent all the same. If copies give like results, the evidence is weaker than stated.`,
    );
  }
  for (const { cluster, share, of, without } of stage.dominant) {
    const { arm, outcome, rule, scale, effect, verdict } = without;
    const part = share > 1 ? "more than the whole" : `${Math.round(share * 100)}% of the`;
    const rest = termsOf(rule).compares
      ? `effect is ${effectText(effect, scale)}`
      : `value is ${meanText(effect, scale)}`;
    warnings.push(
      `${where}, the cluster "${cluster}" supplies ${part} ${of} of ${armText(arm)} on ${outcome}. Without it, the ${rest} and the verdict ${verdict}.`,
    );
  }
  return [
    ...warnings,
    ...[...setupDoubts(protocol, stage), ...deadClasses(stage)].map((warning) => `${where}, ${warning}`),
  ];
}

/** Signs that a stage measured a broken set-up although its trials completed: a shell hides a failure in a pipeline. */
function setupDoubts(protocol: Protocol, { arms, conditions }: StageFindings): string[] {
  const mayInstall = protocol.arms.some(({ subject }) => subject.setup ?? subject.env.PATH);
  const doubts = Object.entries(conditions.regime)
    .filter(([, { value }]) => value === absent && !mayInstall)
    .map(([fact]) => `a command names the ${fact}, which is ${absent}.`);
  const readsOutput = allMeasures(protocol)
    .flatMap(partsOf)
    .some(({ kind }) => ["output", "judge", "recall", "mrr", "ndcg"].includes(kind));
  for (const { arm, silent, uncalled } of arms) {
    const { against, subject } = armNamed(protocol, arm);
    if (silent && readsOutput) doubts.push(`no trial of ${armText(arm)} printed any output. Its error text: ${silent}`);
    if (uncalled) doubts.push(`${armText(arm)} has a model, and never called it through the lab.`);
    for (const [role, { alias, name }] of Object.entries(subject.models)) {
      const other = against === null ? undefined : armNamed(protocol, against).subject.models[role];
      const answered = conditions.answered[alias];
      if (!other || other.name === name || !answered || answered !== conditions.answered[other.alias]) continue;
      doubts.push(`"${arm}" asks for ${name} in place of ${other.name}, but ${answered} answered for both.`);
    }
  }
  const [first] = arms;
  if (first && arms.every(({ remark }) => remark)) {
    doubts.push(`a grader failed every trial, so it may be broken. It printed: ${first.remark}`);
  }
  return doubts;
}

/** The subgroups in which no trial of any arm succeeded: one warning for each outcome and label. */
function deadClasses({ subgroups, comparisons }: StageFindings): string[] {
  const groups = new Map<string, StageFindings["subgroups"]>();
  for (const row of subgroups.filter(({ scale }) => scale === "binary")) {
    const key = `${row.outcome} where ${row.label} is`;
    groups.set(key, [...(groups.get(key) ?? []), row]);
  }
  return [...groups].flatMap(([key, rows]) => {
    const worst = comparisons.find(({ outcome }) => outcome === rows[0]?.outcome)?.better === "lower" ? 1 : 0;
    const alive = new Set(
      rows
        .filter(({ means }) => [means.arm, means.baseline].some((mean) => (mean ?? worst) !== worst))
        .map(({ value }) => value),
    );
    const dead = new Map(
      rows.filter(({ value, pairs }) => pairs >= 5 && !alive.has(value)).map(({ value, pairs }) => [value, pairs]),
    );
    const named = [...dead].map(([value, pairs]) => `"${value}" (0 of ${pairs})`);
    const shown =
      named.length > maxNamed ? [...named.slice(0, maxNamed - 1), `${named.length - maxNamed + 1} more`] : named;
    return shown.length > 0 ? [`no arm ever succeeded on ${key} ${listText(shown)}.`] : [];
  });
}

/** The protocol's own limitations, then those that the lab can see. */
export function limitationsOf(protocol: Protocol, stages: readonly StageFindings[]): string[] {
  const found = [...protocol.limitations];
  for (const { name, bundle, changes, subject } of protocol.arms) {
    if (bundle && changes.length > 1) {
      found.push(
        `"${name}" bundles ${changes.length} changes (${bundle}). Its result is of them together, and credits none alone.`,
      );
    }
    for (const [target, source] of Object.entries(subject.mounts)) {
      const isPinned = Object.values(protocol.regime).some((guard) => "git" in guard && guard.git === source);
      const limit = isPinned ? "only the files that git tracks were guarded" : "its content may have changed";
      found.push(`The mount "${target}" was not frozen: ${limit}.`);
    }
    if (subject.network) found.push("The network was open, so trials could depend on things outside the record.");
  }
  for (const { model, calibration } of allMeasures(protocol).flatMap(judgesOf)) {
    if (!calibration) found.push(`The judge (${model.name}) was not measured against labelled examples.`);
  }
  for (const { id, role, conditions, comparisons, arms } of stages) {
    if (arms.some(({ estimated }) => estimated > 0))
      found.push("Some tokens and costs are estimates: the provider gave no count.");
    if (conditions.sandbox === "process") {
      found.push(
        `Stage "${id}" ran as plain processes, not in containers: a subject could reach the network and read this user's files, the cases included.`,
      );
    }
    for (const limit of conditions.unenforced)
      found.push(`The ${conditions.sandbox} sandbox could not enforce the limit on ${limit}.`);
    if (conditions.parity) found.push(...parityLimitations(conditions.parity));
    if (role === "confirmation" && comparisons.every(({ rule }) => !termsOf(rule).claimsGain))
      found.push(`Stage "${id}" is a confirmation: passing it is no claim that the change helps there.`);
    for (const { arm } of comparisons.filter(({ stopped }) => stopped))
      found.push(`Stage "${id}" stopped "${arm}" early for futility, so its estimates are biased low and have no p.`);
    found.push(...weaknesses(comparisons).map((weakness) => `In stage "${id}", ${weakness}`));
  }
  return [...new Set(found)];
}

/** What weakens a stage's comparisons. Those that share a weakness share its line. */
function weaknesses(comparisons: readonly Comparison[]): string[] {
  const lines = new Map<string, { weakness: string; outcomes: string; arms: string[] }>();
  for (const arm of new Set(comparisons.map((each) => each.arm))) {
    const own = comparisons.filter((each) => each.arm === arm);
    for (const weakness of new Set(own.flatMap(weaknessesOf))) {
      const outcomes = listText(
        own.filter((each) => weaknessesOf(each).includes(weakness)).map(({ outcome }) => outcome),
      );
      const key = `${outcomes}: ${weakness}`;
      lines.set(key, { weakness, outcomes, arms: [...(lines.get(key)?.arms ?? []), armText(arm)] });
    }
  }
  return [...lines.values()].map(
    ({ weakness, outcomes, arms }) => `on ${outcomes} for ${listText(arms)}, ${weakness}.`,
  );
}

function weaknessesOf({ scale, ceiling_waived, imputed, void: voided }: Comparison): string[] {
  const filled = imputed && scale !== "binary" ? imputed.arm + imputed.baseline : 0;
  return [
    ...(ceiling_waived ? ["the cases are at the ceiling, so they may be too easy to show harm"] : []),
    ...(voided > 0 ? [`faults voided ${counted(voided, "pair")}`] : []),
    ...(filled > 0 ? [`${counted(filled, "trial")} crashed or gave no number, and took the worst value seen`] : []),
  ];
}
