import { modelsOf } from "../../protocols/measures.ts";
import type { Conclusion } from "../../studies/events.ts";
import { coursesOf, type Facts } from "../../studies/schedule.ts";
import type { Deviation, State } from "../../studies/state.ts";
import type { Try } from "../../studies/tries.ts";
import type { Ending } from "../../studies/verdicts/comparison.ts";
import { type GateFindings, gateLimitations, gatesOf, gateWarnings } from "../gates.ts";
import { answerOf, wasReplicated } from "./answer.ts";
import { limitationsOf, warningsOf } from "./caveats.ts";
import { sameModelWarnings } from "./confirmation.ts";
import { type StageFindings, stageFindings } from "./stage.ts";
import { tryWarnings } from "./tries.ts";

export interface Findings {
  study: string;
  hash: string;
  title: string | null;
  hypothesis: string | null;
  /** Null until the study ends. */
  verdict: Ending | null;
  /** Its first line is the answer in one sentence; the evidence follows. */
  answer: string;
  warnings: string[];
  arms: {
    arm: string;
    against: string | null;
    changes: string[];
    verdict: Conclusion["arms"][number]["verdict"];
    /** Null if it ran in no replication stage. */
    replicated: boolean | null;
    image?: { name: string; pinned: object };
  }[];
  /** Those that have started. */
  stages: StageFindings[];
  stages_not_run: string[];
  /** Of every model call: retries, judges and voided trials too. Null in a study without models. */
  cost: State["spent"] | null;
  /** The other studies that had run its cases when it ended. */
  tries: Try[];
  gates: GateFindings;
  limitations: string[];
  deviations: Deviation[];
  registered: { at: string; by: string } | null;
  ended: string | null;
}

/** A pure function of the protocol and the record. */
export function findingsOf(facts: Facts): Findings {
  const { protocol, hash, state } = facts;
  const { end, registered, tries = [] } = state;
  const stages = coursesOf(facts).map(stageFindings);
  const gates = gatesOf(facts);
  const verdicts = end && "arms" in end ? end.arms : [];
  return {
    study: protocol.id,
    hash,
    title: protocol.title ?? null,
    hypothesis: protocol.hypothesis ?? null,
    verdict: end?.verdict ?? null,
    answer: answerOf(facts, stages),
    warnings: [
      ...gateWarnings(gates),
      ...tryWarnings(tries),
      ...sameModelWarnings(protocol, stages),
      ...stages.flatMap((stage) => warningsOf(protocol, stage)),
    ],
    arms: protocol.arms.map(({ name, against, changes, subject: { image } }) => ({
      arm: name,
      against,
      changes,
      verdict: verdicts.find(({ arm }) => arm === name)?.verdict ?? null,
      replicated: wasReplicated(stages, name),
      image: image && { name: image.name, pinned: image.pinned },
    })),
    stages,
    stages_not_run: protocol.stages.slice(stages.length).map(({ id }) => id),
    cost: modelsOf(protocol).length > 0 || state.spent.calls > 0 ? state.spent : null,
    tries,
    gates,
    limitations: [...limitationsOf(protocol, stages), ...gateLimitations(gates)],
    deviations: state.deviations,
    registered: registered ? { at: registered.at, by: registered.by } : null,
    ended: end?.at ?? null,
  };
}
