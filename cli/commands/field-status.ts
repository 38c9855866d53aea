import { type FeatureStatus, FeatureStatuses } from "../../field/audit/statuses.ts";
import { findLab } from "../../lab/lab.ts";
import type { Common } from "../command.ts";
import { columns, type Result } from "../output.ts";

export function decide(options: Common & { reason: string }, name: string, status: FeatureStatus): Result {
  const known = new FeatureStatuses(findLab(options.lab)).set(name, status, options.reason);
  const history = known.history.map((each) => [`  ${each.at.slice(0, 10)}`, each.by, each.standing, each.reason]);
  const head = `"${known.feature}" is ${status}; its last audit said ${known.verdict}. The product itself is not changed.`;
  return { json: known, text: `${head}\n${columns(history)}` };
}
