import canonicalize from "canonicalize";
import {
  armIn,
  armNamed,
  candidates,
  isEvidence,
  outcomeNamed,
  type Protocol,
  type Stage,
} from "../../protocols/protocol.ts";
import { type Digest, digestOf } from "../../workspace/storage/digest.ts";

const canonical = (value: unknown): string => canonicalize(value) ?? "";
const unordered = (values: readonly unknown[]): string[] => values.map(canonical).sort();

/**
 * What a test of one arm, or of them all, consists of: what runs, on what, and how it is judged. Ids, names, prose and
 * the order of cases are left out, so that rewording a protocol does not make it another design.
 */
export function designOf(protocol: Protocol, only?: string): Digest {
  const armsIn = (stage: Stage): string[] =>
    unordered(
      (only === undefined ? candidates(protocol) : [only]).map((name) =>
        [name, armNamed(protocol, name).against ?? name].map((side) => {
          const { subject, active = [] } = armIn(protocol, stage, side);
          const models = Object.entries(subject.models).map(([role, model]) => [role, { ...model, alias: "" }]);
          return { ...subject, models, active };
        }),
      ),
    );
  const stages = protocol.stages
    .filter((stage) => only === undefined || isEvidence(stage))
    .map((stage) => ({
      ...stage,
      id: "",
      subgroups: [],
      with: armsIn(stage),
      cases: (stage.sequence ? canonical : unordered)(
        stage.cases.map(({ input, labels, workspace }) => [input, labels, protocol.workspaces[workspace ?? ""] ?? []]),
      ),
      decide: unordered(
        stage.decide.map(({ outcome, rule }) => [{ ...outcomeNamed(protocol, outcome), name: "" }, rule]),
      ),
    }));
  return digestOf(canonical([stages, unordered(Object.values(protocol.regime))]));
}
