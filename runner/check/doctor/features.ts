import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { connect } from "node:net";
import { resolve } from "node:path";
import type { Problem } from "../../../common/errors.ts";
import { git, gitError } from "../../../common/git.ts";
import type { Lab } from "../../../lab/lab.ts";
import type { ModelRole } from "../../../lab/settings/models.ts";
import type { Settings } from "../../../lab/settings/settings.ts";
import { namedFolders, unreadable } from "../../../mining/transcripts/files.ts";
import { freezeModel, unusable } from "../../../models/frozen.ts";
import { proxyFor } from "../../../models/proxy.ts";
import type { DoctorCheck } from "./check.ts";

/** What is missing, if anything. */
type Lack = Pick<Problem, "message" | "hint"> | undefined;

/** Whether each thing that lab.yaml turns on has what it needs. It runs no hook, and sends nothing to any server. */
export async function featureChecks(lab: Lab, settings: Settings): Promise<DoctorCheck[]> {
  const { transcripts, drafting, require, operators, commit, notify, tracker, telemetry, audit, workers } = settings;
  const checks: DoctorCheck[] = [];
  const check = (name: string, works: string, ...needs: Lack[]): void => {
    const lacks = needs.filter((lack) => lack !== undefined);
    for (const { message, hint } of lacks) checks.push({ name, state: "lacks", detail: message, hint });
    if (lacks.length === 0) checks.push({ name, state: "works", detail: works });
  };
  const paths = (named: string | string[] = []): Lack[] => namedFolders(lab, [named].flat()).map(file);
  const role = (name: ModelRole): Lack =>
    settings.roles[name]
      ? undefined
      : { message: `No model has the role of ${name}.`, hint: `Add \`roles: { ${name}: ALIAS }\` to lab.yaml.` };

  const underBudget = settings.budget.month !== undefined;
  for (const [alias, { url }] of Object.entries(settings.models)) {
    // Behind a proxy, the server itself may be out of reach.
    const proxy = url === undefined ? undefined : await proxyFor(new URL(url));
    const needs = [
      unusable(settings, freezeModel(settings, alias), { underBudget }),
      url === undefined ? undefined : await server(proxy?.origin ?? url),
    ];
    const isForWorkers = workers !== undefined && !Object.values(settings.roles).includes(alias);
    const hint = "Workers hold their own. This machine needs it only for `lab check --try`.";
    check(
      `the model ${alias}`,
      `Its settings are complete${url ? `, and its ${proxy ? "proxy" : "server"} is up` : ""}. \`lab check FILE --try\` calls it.`,
      ...needs.map((lack) => (lack && isForWorkers ? { ...lack, hint } : lack)),
    );
  }
  if (transcripts?.length) check("transcripts", "Every folder can be read.", ...paths(transcripts));
  if (drafting) {
    const templates = [drafting.template, drafting.removal_template ?? []].flat();
    const works = `It has a drafter and a template. \`lab check ${drafting.template}\` validates that.`;
    check("drafting", works, role("drafter"), ...templates.map((path) => file(resolve(lab, path))));
  }
  if (require?.length) {
    const reviewer = require.includes("review") ? role("reviewer") : undefined;
    check("require", "No role is missing.", reviewer, require.includes("critic") ? role("critic") : undefined);
  }
  if (operators && Object.keys(operators).length > 0) {
    check("operators", "ssh-keygen is there to check approvals.", program(lab, "ssh-keygen", "Install OpenSSH."));
  }
  if (commit) check("commit", "The lab is in a git repository, and git knows who you are.", await repository(lab));
  if (notify) check("notify", "It is set. Nothing was sent.", hook(lab, notify.command), variable(notify.webhook_env));
  if (tracker) check("tracker", "It is set. Nothing was filed.", hook(lab, tracker.command));
  if (telemetry?.files) check("telemetry", "Every path can be read.", ...paths(telemetry.files));
  if (audit?.features) check("audit", "The table of features can be read.", ...paths(audit.features));
  if (workers) {
    const { url, password_env } = typeof workers === "string" ? { url: workers } : workers;
    check("workers", "The server is up. A run tries to sign in to it.", variable(password_env), await server(url));
  }
  return checks;
}

function file(path: string): Lack {
  try {
    accessSync(path, constants.R_OK);
    return undefined;
  } catch (error) {
    const { message, hint } = unreadable(path, error);
    return { message: `${path}: ${message}`, hint };
  }
}

function variable(name: string | undefined): Lack {
  if (name === undefined || process.env[name]?.trim()) return undefined;
  return { message: `${name} is not set.`, hint: `Set ${name} where the lab runs.` };
}

function program(lab: Lab, name: string, hint: string): Lack {
  const { status } = spawnSync("/bin/sh", ["-c", 'command -v "$1"', "sh", name], { cwd: lab });
  return status === 0 ? undefined : { message: `There is no program "${name}".`, hint };
}

/** Only a plain first word is looked up: the rest takes running the command. */
function hook(lab: Lab, command = ""): Lack {
  const first = /^\s*([\w./-]+)(\s|$)/.exec(command)?.[1];
  return first ? program(lab, first, "Install it, or give its path from the lab's folder.") : undefined;
}

async function repository(lab: Lab): Promise<Lack> {
  let hint = "Install git, and run `git init` in the lab.";
  try {
    await git(lab, "rev-parse", "--show-toplevel");
    hint = "Set user.name and user.email with `git config`.";
    await git(lab, "var", "GIT_COMMITTER_IDENT");
    return undefined;
  } catch (error) {
    return { message: `git can't commit here: ${gitError(error)}`, hint };
  }
}

async function server(address: string): Promise<Lack> {
  const { protocol, hostname, port } = new URL(address);
  const usual = { "http:": 80, "https:": 443 }[protocol] ?? 6379;
  const socket = connect({ host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || usual) });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(3000) });
    return undefined;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const why = code === "ABORT_ERR" ? "in 3 seconds" : `(${code})`;
    return { message: `Nothing answers at ${address} ${why}.`, hint: "Start the server, or fix its address." };
  } finally {
    socket.destroy();
  }
}
