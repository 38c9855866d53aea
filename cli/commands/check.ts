import { modelsOf } from "../../protocols/measures.ts";
import { counted, dollarsText } from "../../reports/numbers.ts";
import { estimateCost, type StageSize } from "../../runner/drafts/sizing.ts";
import { type Tried, tryOut } from "../../runner/drafts/try.ts";
import type { Vetted } from "../../runner/drafts/vet.ts";
import { isRegistered } from "../../studies/register.ts";
import { InputError } from "../../workspace/errors.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";
import { probed, vetDraft, warningLines } from "../vetted.ts";

export async function run(options: Common & { try?: boolean }, file: string): Promise<Result> {
  const vetted = await vetDraft(options, file);
  const { lab, draft, frozen, stages, sandbox, settings, parity } = vetted;
  const { protocol, hash } = frozen;
  try {
    isRegistered(lab, draft, frozen);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    draft.warnings.push(error.problem);
  }
  const tried = options.try ? await tryOut(vetted, tell) : undefined;
  const cost = estimateCost(protocol, settings, new Map(tried?.map(({ arm, dollars }) => [arm, dollars])));
  const budget = Math.min(
    protocol.budget ?? Number.POSITIVE_INFINITY,
    settings.budget.month ?? Number.POSITIVE_INFINITY,
  );
  if (cost !== null && cost > budget) {
    const message = `The estimated cost, ${dollarsText(cost)}, is over the budget of ${dollarsText(budget)}.`;
    draft.warn(
      ["budget"],
      "over-budget",
      message,
      "The study would pause unfinished. Raise the budget, or use fewer cases.",
    );
  }

  const probes = probed(vetted);
  const ok = probes.ok && (tried ?? []).every(({ stop }) => stop === "completed");
  const trials = stages.reduce((sum, stage) => sum + stage.trials, 0);
  const arms = protocol.arms.slice(1).map(({ name, against, changes }) => ({ arm: name, against, changes }));
  const lines = [
    `${protocol.id}: up to ${counted(trials, "trial")}${sandbox ? `, in the ${sandbox} sandbox` : ""}.`,
    ...arms.map(({ arm, against, changes }) => `Arm ${arm}, against ${against}, changes ${changes.join(", ")}.`),
    ...stages.flatMap(stageLines),
    costLine(vetted, cost, Boolean(tried)),
    ...(tried ?? []).map(triedText),
    ...probes.lines,
    ...warningLines(vetted),
    ok ? `Ready to freeze: lab register ${file}` : "Not ready: mend what failed above.",
  ];
  const json = {
    study: protocol.id,
    hash,
    ok,
    trials,
    sandbox,
    arms,
    stages,
    cost,
    parity,
    broken: vetted.broken,
    tried,
    warnings: draft.warnings,
  };
  return { json, text: lines.join("\n"), status: ok ? 0 : 1 };
}

function stageLines({ id, role, cases, trials, rules }: StageSize): string[] {
  return [
    `Stage ${id} (${role}): ${counted(cases, "case")}, ${counted(trials, "trial")}.`,
    ...rules.map(({ outcome, rule, pairs, units, text }) => {
      const size = `${counted(pairs, "pair")}${units < pairs ? ` in ${counted(units, "independent unit")}` : ""}`;
      return `  ${outcome} (${rule}): ${text ?? `${size}; its power depends on how the units vary, which a pilot shows.`}`;
    }),
  ];
}

function costLine({ frozen }: Vetted, cost: number | null, wasTried: boolean): string {
  if (modelsOf(frozen.protocol).length === 0) return "Cost: no model is called through the lab.";
  if (cost === null) return "Cost: unknown. Give each model a price, and add --try to measure a trial.";
  return `Cost: about ${dollarsText(cost)}, ${wasTried ? "from the one case tried" : "from the prompts' lengths and the limits; --try measures it"}.`;
}

function triedText({ arm, case: id, stop, seconds, output, error, outcomes }: Tried): string {
  const values = Object.entries(outcomes).map(([name, value]) => `, ${name} = ${value ?? "no number"}`);
  return [
    `Tried ${arm} on case "${id}": ${stop} in ${seconds.toFixed(1)} s${values.join("")}.`,
    `  Output: ${output || "(none)"}`,
    ...(error ? [`  Error text: ${error}`] : []),
  ].join("\n");
}
