import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../common/errors.ts";
import { counted, listed } from "../../common/text.ts";
import { tooLarge } from "../../input/limits.ts";
import { field, fieldsAt, listAt, numberAt, textAt } from "../read/json.ts";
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
    const hint = "Name a job's own folder, not the folder of all jobs. If the file is empty or damaged, remove it.";
    throw new InputError({ code: "unknown-format", at: { file: stranger[0] }, message, hint });
  }
  const started = (trial: unknown): string => textAt(trial, "started_at");
  const ordered = [...trials].sort(([, a], [, b]) => Number(started(a) > started(b)) - Number(started(a) < started(b)));
  const agents = [...new Set(ordered.map(([, trial]) => agentOf(trial)))].sort();
  const [only] = trials.values();
  const missing = (numberAt(job, "n_total_trials") || 0) - trials.size;
  const notes = missing > 0 ? [`${folder} is unfinished, with ${counted(missing, "planned trial")} not in it.`] : [];
  if (missing > 2e6) throw tooLarge({ file: folder }, "2 million planned trials");
  const versions = [...new Set(ordered.map(([, trial]) => textAt(trial, "agent_info", "version")))];
  const isMixed = agents.length === 1 && versions.length > 1;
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
    unreached: missing > 0 ? Math.ceil(missing / agents.length) : undefined,
    id: textAt(job, "id") || undefined,
    traits: agents.length === 1 ? { agent: agentOf(only) } : {},
    notes,
    scope: isMixed ? `This holds for a mix of the agent's versions in ${folder}: ${listed(versions)}.` : undefined,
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
    record: trial,
    trouble: troubleOf(trial, scores.reward === 1),
  };
}

/** For results from before Harbor gave each exception a policy: those of its sandbox, a provider or the verifier. */
const apparatusException =
  /^(Api|API|RateLimit|Authentication|Network|Environment|Sandbox|Verifier|RewardFile|Cancelled)/;

/** A trial of several steps records its exceptions on the steps. */
function troubleOf(trial: unknown, passed: boolean): LoggedTrial["trouble"] {
  const parts = [trial, ...listAt(trial, "step_results")];
  const exceptions = parts.map((part) => field(part, "exception_info")).filter((one) => one !== undefined);
  if (exceptions.length === 0) return undefined;
  const typeOf = (exception: unknown): string => textAt(exception, "exception_type");
  const invalid = exceptions.find(
    (one) => !(field(one, "policy", "has_valid_reward") ?? !apparatusException.test(typeOf(one))),
  );
  if (invalid) return { mark: "fault", reason: typeOf(invalid) };
  const reason = typeOf(exceptions[0]);
  // Harbor's policy blames the agent for any exception that it does not know, even one from before the agent ran.
  const ran = parts.some((part) => field(part, "agent_execution") !== undefined);
  if (!ran && field(trial, "environment_setup") !== undefined) {
    return { mark: "fault", reason: `${reason}, before the agent started` };
  }
  return { mark: reason === "AgentTimeoutError" || passed ? "limit" : "error", reason };
}
