import { repeatedInputs } from "../../protocols/labels.ts";
import { allMeasures, judgesOf } from "../../protocols/measures.ts";
import { armNamed, type Protocol } from "../../protocols/protocol.ts";
import { counted, effectText, meanText } from "../numbers.ts";
import { parityLimitations } from "../parity.ts";
import type { StageFindings } from "./stage.ts";

/** What could change how the answer is read, and so stands right beneath it. */
export function warningsOf(protocol: Protocol, stage: StageFindings): string[] {
  const warnings: string[] = [];
  const where = `In stage "${stage.id}"`;
  for (const { arm, trials, stops, truncated, identical, activity } of stage.arms) {
    const failed = stops.filter(({ stop }) => stop !== "completed");
    const count = failed.reduce((sum, each) => sum + each.count, 0);
    const [most] = failed;
    if (most && count * 10 >= trials) {
      const said = most.error ? `: ${most.error}` : ".";
      warnings.push(
        `${where}, ${count} of ${trials} trials of "${arm}" did not complete, and count as its failures. Most often ${most.stop}${said}`,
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
  for (const { cluster, share, of, without } of stage.dominant) {
    const effect = without.rule.rule === "threshold" ? meanText : effectText;
    warnings.push(
      `${where}, the cluster "${cluster}" supplies ${Math.round(share * 100)}% of the ${of} on ${without.outcome} for "${without.arm}". Without it, the result is ${effect(without.effect, without.scale)}: ${without.verdict}.`,
    );
  }
  for (const { label, value, arm, outcome, scale, pairs, means } of stage.subgroups) {
    const worst = stage.comparisons.find((each) => each.outcome === outcome)?.better === "lower" ? 1 : 0;
    if (scale !== "binary" || pairs < 5 || means.arm !== worst || (means.baseline ?? worst) !== worst) continue;
    warnings.push(
      `${where}, on ${outcome}, all ${pairs} pairs with ${label} "${value}" failed, with or without "${arm}".`,
    );
  }
  return warnings;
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
    for (const target of Object.keys(subject.mounts))
      found.push(`The mount "${target}" was not frozen, so its content may have changed.`);
    if (subject.network) found.push("The network was open, so trials could depend on things outside the record.");
  }
  for (const { model, calibration } of allMeasures(protocol).flatMap(judgesOf)) {
    if (!calibration) found.push(`The judge (${model.name}) was not measured against labelled examples.`);
  }
  for (const { id, role, conditions, comparisons } of stages) {
    const stage = protocol.stages.find((each) => each.id === id);
    if (conditions.sandbox === "process") {
      found.push(
        `Stage "${id}" ran as plain processes, not in containers: a subject could reach the network and read this user's files, the cases included.`,
      );
    }
    for (const limit of conditions.unenforced)
      found.push(`The ${conditions.sandbox} sandbox could not enforce the limit on ${limit}.`);
    if (conditions.parity) found.push(...parityLimitations(conditions.parity));
    const repeated = stage ? repeatedInputs(stage) : 0;
    if (repeated > 0) {
      found.push(
        `In stage "${id}", ${counted(repeated, "case")} had the input of an earlier one, and counted as independent all the same.`,
      );
    }
    if (role === "confirmation")
      found.push(`Stage "${id}" is a confirmation: passing it is no claim that the change helps there.`);
    for (const { arm, outcome, scale, ceiling_waived, imputed, stopped, void: voided } of comparisons) {
      const of = `In stage "${id}", on ${outcome} for "${arm}"`;
      if (ceiling_waived) found.push(`${of}, both arms were at the ceiling, so these cases could show little harm.`);
      if (voided > 0) found.push(`${of}, faults voided ${counted(voided, "pair")}.`);
      if (stopped)
        found.push(`Stage "${id}" stopped "${arm}" early for futility, so its estimates are biased low and have no p.`);
      if (imputed && scale !== "binary") {
        found.push(
          `${of}, ${counted(imputed.arm + imputed.baseline, "trial")} crashed or gave no number, and took the worst value seen in either arm.`,
        );
      }
    }
  }
  return [...new Set(found)];
}
