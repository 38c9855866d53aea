import { InputError } from "../../common/errors.ts";
import { caseIdentity, plainText } from "../identity.ts";
import { labelOf } from "../labels.ts";
import type { Case, Protocol } from "../protocol.ts";
import type { ReadStage } from "./stages.ts";

type Context = Pick<Protocol, "method" | "workspaces">;

/** Cases that chose or tested an arm already. */
interface Used {
  name: string;
  cases: Case[];
  hasIds: boolean;
  /** Those of another study's cases. */
  workspaces?: Protocol["workspaces"];
}

/** A replication must not reuse an earlier stage's cases, nor a test those of the screen that chose its arms. */
export function checkFreshStages(context: Context, stages: readonly ReadStage[]): void {
  for (const [index, read] of stages.entries()) {
    const { role } = read.stage;
    for (const other of stages.slice(0, index)) {
      if (role === "replication" || (role === "test" && other.stage.role === "screen")) {
        checkFresh(context, read, { name: `stage "${other.stage.id}"`, ...other.source });
      }
    }
  }
}

export function checkFresh(context: Context, { stage, source }: ReadStage, other: Used): void {
  // An old study's draft must still freeze as it did.
  const identity = (item: Case, workspaces = context.workspaces): string =>
    context.method === 1
      ? JSON.stringify([item.input.trim(), item.workspace?.replace(/ \([\w.-]+\)$/, ""), item.variables])
      : caseIdentity({ workspaces }, item);
  const ids = new Set(source.hasIds && other.hasIds ? other.cases.map(({ id }) => id) : []);
  const inputs = new Set(other.cases.map((item) => identity(item, other.workspaces)));
  const seen = stage.cases.filter((item) => ids.has(item.id) || inputs.has(identity(item)));
  const [first] = seen;
  if (first) {
    throw new InputError({
      code: "cases-overlap",
      at: source.places.get(first),
      message: `Stage "${stage.id}" needs fresh cases, but ${seen.length} of its ${stage.cases.length} are in ${other.name} too: case "${first.id}" has the same ${inputs.has(identity(first)) ? "input" : "id"}.`,
      hint: "Split the cases so that the two share no id and no input. Letter case and spacing make no new input.",
    });
  }
  const { cluster } = stage;
  // Ids were compared above, and may be mere row numbers.
  if (context.method === 1 || !cluster || cluster === "id") return;
  const nameOf = (item: Case): string => plainText(labelOf(item, cluster) ?? "");
  const clusters = new Set(other.cases.map(nameOf));
  const shared = stage.cases.find((item) => nameOf(item) && clusters.has(nameOf(item)));
  if (!shared) return;
  throw new InputError({
    code: "clusters-overlap",
    at: source.places.get(shared),
    message: `Stage "${stage.id}" needs fresh clusters, but the ${cluster} "${labelOf(shared, cluster)}" is in ${other.name} too.`,
    hint: `Split the cases by ${cluster}, so that all cases of one ${cluster} are in one stage.`,
  });
}
