import { isEvidence, type Protocol } from "../../protocols/protocol.ts";
import type { StageFindings } from "./stage.ts";

/** Each stage is guarded from its own start, so what moved between two of them paused nothing. */
export function driftWarnings(protocol: Protocol, stages: readonly StageFindings[]): string[] {
  const evidence = stages.filter(isEvidence);
  return evidence.flatMap((stage, index) => {
    const before = evidence[index - 1];
    if (!before) return [];
    const [was, is] = [factsOf(before), factsOf(stage)];
    // A stage's `with` may change what a probe prints, on purpose.
    const isMeant = (fact: string): boolean =>
      Boolean(before.with ?? stage.with) && "probe" in (protocol.regime[fact] ?? {});
    const moved = [...is]
      .filter(([fact, value]) => was.has(fact) && was.get(fact) !== value && !isMeant(fact))
      .map(([fact, value]) => `${fact} from ${JSON.stringify(was.get(fact))} to ${JSON.stringify(value)}`);
    return moved.length > 0
      ? `The regime changed between the stages "${before.id}" and "${stage.id}", so they did not test the same system: ${moved.join("; ")}.`
      : [];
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
