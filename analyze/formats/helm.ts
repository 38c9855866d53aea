import { field, listAt, textAt } from "../read/json.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import { Source } from "../read/source.ts";

const statsFile = /^per_instance_stats\.json$/;

export function isHelm(source: Source): boolean {
  const row = source.firstRow;
  const isStats = field(row, "train_trial_index") !== undefined && Array.isArray(field(row, "stats"));
  return isStats || source.paths(statsFile).length > 0;
}

/** A run's `per_instance_stats.json`, or its folder. Each class of metrics writes its own item for an instance. */
export function readHelm(source: Source): ResultLog {
  const [inFolder] = source.paths(statsFile);
  const entries = new Map<string, LoggedTrial>();
  for (const [item] of (inFolder ? new Source(inFolder) : source).rows()) {
    const [id, repeat] = [textAt(item, "instance_id"), textAt(item, "train_trial_index")];
    const entry = entries.get(`${repeat} ${id}`) ?? { id, repeat, fields: { instance_id: id }, scores: {} };
    entries.set(`${repeat} ${id}`, entry);
    for (const stat of listAt(item, "stats")) {
      for (const key of ["split", "sub_split"]) entry.fields[key] ??= field(stat, "name", key);
      entry.scores[scoreName(item, stat)] = field(stat, "mean");
    }
  }
  return { entries: [...entries.values()], mainScore: "exact_match" };
}

/** A perturbed copy of an instance is no new case, so its scores stand beside the original's, as `exact_match,typos`. */
function scoreName(item: unknown, stat: unknown): string {
  const perturbation = field(stat, "name", "perturbation") ?? field(item, "perturbation");
  const parts = ["name", "computed_on", "seed"].map((key) => textAt(perturbation, key));
  return [textAt(stat, "name", "name"), ...parts.filter((part) => part && part !== "perturbed")].join(",");
}
