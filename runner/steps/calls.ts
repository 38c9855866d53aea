import type { Call } from "../../models/call.ts";
import { packCalls } from "../../models/packed.ts";
import type { CallSummary } from "../../studies/events.ts";
import type { StageState } from "../../studies/state.ts";
import type { Study } from "../../studies/study.ts";
import { Interruption } from "../../trials/apparatus.ts";
import { usedBy } from "../../trials/graders/grade.ts";
import { maskText, type Secrets } from "../../workspace/secrets.ts";
import type { Digest } from "../../workspace/storage/digest.ts";

export function storeCalls({ outputs }: Study, calls: readonly Call[], secrets: Secrets): Digest {
  return outputs.put(maskText(packCalls(calls), secrets));
}

/** Stores calls that count. Throws if another model answered than did before in this stage. */
export function keepCalls(study: Study, stage: StageState, calls: readonly Call[], secrets: Secrets): CallSummary {
  const answered: Record<string, string> = {};
  for (const { alias, answeringModel, failure } of calls) {
    if (!answeringModel || failure) continue;
    const before = stage.answered.get(alias) ?? answeringModel;
    if (before !== answeringModel) {
      const message = `The model that answers as "${alias}" changed from "${before}" to "${answeringModel}".`;
      throw new Interruption("regime-broken", message);
    }
    // Set ahead of the record, for the trials that end before this one is written.
    stage.answered.set(alias, answeringModel);
    answered[alias] = answeringModel;
  }
  return {
    calls: storeCalls(study, calls, secrets),
    answered,
    ...usedBy(calls),
    truncated: calls.filter(({ stop }) => stop === "truncated").length,
    estimated: calls.filter(({ usage, failure }) => usage.estimated && failure?.kind !== "provider").length,
  };
}
