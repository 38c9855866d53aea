import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../common/errors.ts";
import { counted, listed } from "../../common/text.ts";
import { field, fieldsAt, numberAt, textAt } from "../read/json.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import { Source } from "../read/source.ts";

export function isHarbor(source: Source): boolean {
  return trialFiles(source).length > 0 || isHarborJob(source.json);
}

/** A job's folder, or the `result.json` in it. */
export function readHarbor(source: Source): ResultLog {
  const folder = source.names ? source : new Source(dirname(source.path));
  const [job] = folder.paths(/^result\.json$/).map((file) => new Source(file).json);
  return harborLog(folder.path, job, new Map(trialFiles(folder).map((file) => [file, new Source(file).json])));
}

function trialFiles({ path, names = [] }: Source): string[] {
  return names.map((name) => join(path, name, "result.json")).filter((file) => existsSync(file));
}

function isHarborJob(value: unknown): boolean {
  return field(value, "n_total_trials") !== undefined && field(value, "stats") !== undefined;
}

export function isHarborTrial(value: unknown): boolean {
  return field(value, "task_name") !== undefined && field(value, "agent_info") !== undefined;
}

function harborLog(folder: string, job: unknown, trials: ReadonlyMap<string, unknown>): ResultLog {
  const [stranger] = [...trials].filter(([, trial]) => !isHarborTrial(trial));
  if (stranger) {
    const message = "This is not the result of a Harbor trial.";
    const hint = "Name a job's own folder, not the folder of all jobs.";
    throw new InputError({ code: "unknown-format", at: { file: stranger[0] }, message, hint });
  }
  const started = (trial: unknown): string => textAt(trial, "started_at");
  const ordered = [...trials].sort(([, a], [, b]) => Number(started(a) > started(b)) - Number(started(a) < started(b)));
  const agents = [...new Set(ordered.map(([, trial]) => agentOf(trial)))].sort();
  const [only] = trials.values();
  const missing = (numberAt(job, "n_total_trials") || 0) - trials.size;
  const notes = missing > 0 ? [`${folder} is unfinished, with ${counted(missing, "planned trial")} not in it.`] : [];
  const versions = [...new Set(ordered.map(([, trial]) => textAt(trial, "agent_info", "version")))];
  if (agents.length === 1 && versions.length > 1)
    notes.push(`${folder} mixes the agent's versions ${listed(versions)}.`);
  const settings = new Map<string, string>();
  for (const [file, trial] of ordered) {
    const config = textAt(trial, "config", "agent", "kwargs");
    if ((settings.get(agentOf(trial)) ?? config) !== config) {
      const message = `This job runs the agent "${agentOf(trial)}" with two sets of arguments, which are not repeats.`;
      throw new InputError({ code: "unclear-arms", at: { file }, message, hint: "Give each its own job folder." });
    }
    settings.set(agentOf(trial), config);
  }
  return {
    entries: ordered.map(([file, trial]) => ({ ...entryOf(trial), file, arm: agentOf(trial) })),
    mainScore: "reward",
    unfinished: missing > 0,
    id: textAt(job, "id") || undefined,
    traits: agents.length === 1 ? { agent: agentOf(only) } : {},
    notes,
  };
}

function agentOf(trial: unknown): string {
  const model = textAt(trial, "agent_info", "model_info", "name");
  return `${textAt(trial, "agent_info", "name")}${model && `/${model}`}`;
}

function entryOf(trial: unknown): LoggedTrial {
  const id = textAt(trial, "task_name");
  const scores = fieldsAt(trial, "verifier_result", "rewards");
  return {
    id,
    content: textAt(trial, "task_checksum") || undefined,
    fields: { task_name: id, source: textAt(trial, "source") },
    scores,
    trouble: troubleOf(field(trial, "exception_info"), scores.reward === 1),
  };
}

function troubleOf(exception: unknown, passed: boolean): LoggedTrial["trouble"] {
  if (exception === undefined) return undefined;
  const reason = textAt(exception, "exception_type");
  // Harbor's own word that the sandbox, the provider or the verifier failed.
  if (field(exception, "policy", "has_valid_reward") === false) return { mark: "fault", reason };
  return { mark: reason === "AgentTimeoutError" || passed ? "limit" : "error", reason };
}
