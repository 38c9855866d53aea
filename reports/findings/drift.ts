import { isEvidence } from "../../protocols/lookup.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import type { StageFindings } from "./stage.ts";

/** The runner pauses on drift between stages. A study that an earlier release ran may have passed despite it. */
export function driftWarnings(protocol: Protocol, stages: readonly StageFindings[]): string[] {
  const evidence = stages.filter(isEvidence);
  return evidence.flatMap((stage, index) => {
    const before = evidence[index - 1];
    if (!before) return [];
    const [was, is] = [factsOf(before), factsOf(stage)];
    const moved = [...is.keys()].filter((fact) => was.has(fact) && was.get(fact) !== is.get(fact));
    const text = (facts: string[]): string =>
      facts
        .map((fact) => `${fact} from ${JSON.stringify(was.get(fact))} to ${JSON.stringify(is.get(fact))}`)
        .join("; ");
    // A stage's `with` may change the regime on purpose. Since method 2, the runner has checked that it did.
    const unsure = moved.filter((fact) => before.with !== stage.with && fact in stage.conditions.regime);
    const sure = moved.filter((fact) => !unsure.includes(fact));
    const between = `The regime changed between the stages "${before.id}" and "${stage.id}"`;
    return [
      ...(sure.length > 0 ? [`${between}, so they did not test the same system: ${text(sure)}.`] : []),
      ...(unsure.length > 0 && protocol.method === 1
        ? [`${between}: ${text(unsure)}. Unless a stage's \`with\` did that, they did not test the same system.`]
        : []),
    ];
  });
}

function factsOf({ conditions: { sandbox, platform, regime, answered } }: StageFindings): Map<string, string> {
  return new Map([
    ...(sandbox ? [["the sandbox", sandbox] as const] : []),
    ["the platform", platform],
    ...Object.entries(regime).map(([fact, { value }]) => [fact, value] as const),
    ...Object.entries(answered).map(([alias, name]) => [`the model "${alias}"`, name] as const),
  ]);
}
