import type { Call } from "../../models/call.ts";
import { packCalls } from "../../models/packed.ts";
import type { CallSummary, StudyEvent } from "../../studies/events.ts";
import { Interruption } from "../../trials/apparatus.ts";
import { usedBy } from "../../trials/graders/grade.ts";
import { maskText, type Secrets } from "../../workspace/secrets.ts";
import type { Digest } from "../../workspace/storage/digest.ts";
import type { Store } from "../../workspace/storage/store.ts";

/** What running a job can add to the record. */
export type TrialEvent = Extract<StudyEvent, { attempt: number }>;

/** Takes all that comes of a job: its events, and the contents that they name. */
export interface Sink {
  add(event: TrialEvent): void;
  outputs: Pick<Store, "put" | "read">;
  /** The model that answers in this stage, by alias. */
  answered: Map<string, string>;
}

export function storeCalls({ outputs }: Sink, calls: readonly Call[], secrets: Secrets): Digest {
  return outputs.put(maskText(packCalls(calls), secrets));
}

/** Throws if another model answered than did before in this stage. */
export function noteAnswer(answered: Sink["answered"], alias: string, model: string): void {
  const before = answered.get(alias) ?? model;
  if (before !== model) {
    const message = `The model that answers as "${alias}" changed from "${before}" to "${model}".`;
    throw new Interruption("regime-broken", message);
  }
  // Set ahead of the record, for the trials that end before this one is written.
  answered.set(alias, model);
}

/** Stores calls that count. */
export function keepCalls(sink: Sink, calls: readonly Call[], secrets: Secrets): CallSummary {
  const answered: Record<string, string> = {};
  for (const { alias, answeringModel, failure } of calls) {
    if (!answeringModel || failure) continue;
    noteAnswer(sink.answered, alias, answeringModel);
    answered[alias] = answeringModel;
  }
  return {
    calls: storeCalls(sink, calls, secrets),
    answered,
    ...usedBy(calls),
    truncated: calls.filter(({ stop }) => stop === "truncated").length,
    estimated: calls.filter(({ usage, failure }) => usage.estimated && failure?.kind !== "provider").length,
  };
}
