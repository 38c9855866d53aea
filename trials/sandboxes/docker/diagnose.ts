import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { errno, messageOf } from "../../../common/errors.ts";
import { digestOf, hexOf } from "../../../lab/storage/digest.ts";
import { Engine, type EngineInfo } from "./engine.ts";
import { limitAdvice } from "./limits.ts";

interface Diagnosis {
  ok: boolean;
  detail: string;
  hint?: string;
}

const seconds = 4;

/** Whether trials can run in Docker here, and if not, what to fix. It calls only the engine that trials would use. */
export async function diagnose(): Promise<Diagnosis> {
  let engine: Engine;
  try {
    engine = new Engine();
  } catch (error) {
    const hint =
      "DOCKER_HOST looks like unix:///var/run/docker.sock or tcp://host:2376, and DOCKER_CERT_PATH is a folder " +
      "with ca.pem, cert.pem and key.pem.";
    return { ok: false, detail: messageOf(error), hint };
  }
  const socket = await engine.socket();
  const address = socket === undefined ? withoutPassword(process.env.DOCKER_HOST ?? "") : `unix://${socket}`;
  try {
    return judge(await engine.info(seconds), address);
  } catch (error) {
    return explain(error, address, socket);
  }
}

function judge(info: EngineInfo, address: string): Diagnosis {
  if (typeof info.ServerVersion !== "string") {
    return { ok: false, detail: `What answers at ${address} is not a Docker engine.`, hint: "Check DOCKER_HOST." };
  }
  const engine = `Engine ${info.ServerVersion} (${info.OSType}, ${info.Architecture}) at ${address}`;
  if (info.OSType !== "linux") {
    return { ok: false, detail: `${engine} runs no Linux containers.`, hint: "Switch it to Linux containers." };
  }
  const missing = [info.MemoryLimit ? [] : ["memory"], info.PidsLimit ? [] : ["processes"]].flat();
  if (missing.length > 0) {
    const detail = `${engine} can't limit ${missing.join(" or ")}, so a study that sets such a limit will pause.`;
    return { ok: false, detail, hint: limitAdvice };
  }
  return { ok: true, detail: `${engine}.`, ...contextHint(address) };
}

function explain(error: unknown, address: string, socket: string | undefined): Diagnosis {
  const code = error instanceof Error ? errno(error.cause) : undefined;
  const failed = (detail: string, hint: string): Diagnosis => ({
    ok: false,
    detail,
    hint,
    ...(contextHint(address) ?? socketHint(socket, hint)),
  });
  if (socket === undefined) {
    const hint = address.startsWith("ssh:")
      ? "Check that the SSH agent holds a key for that host, and that `docker` runs there. ~/.ssh/config is not read."
      : "Check DOCKER_HOST, and that the engine listens there. For TLS, set DOCKER_TLS_VERIFY=1 and DOCKER_CERT_PATH.";
    return failed(`The engine at ${address} can't be reached. ${messageOf(error)}`, hint);
  }
  if (code === "ENOENT") {
    return failed(`There is no socket at ${socket}.`, "Install and start Docker, or set DOCKER_HOST to an engine.");
  }
  if (code === "EACCES" || code === "EPERM") {
    return failed(
      `This user may not use the socket ${socket}.`,
      "Join its group (`sudo usermod -aG docker $USER`) and log in again, or use a rootless engine.",
    );
  }
  const detail = code === "ECONNREFUSED" ? `Nothing listens on ${socket}.` : `${address}: ${messageOf(error)}`;
  return failed(detail, "Start or restart the engine: `systemctl restart docker`, or Docker Desktop.");
}

const withoutPassword = (address: string): string => address.replace(/:[^:/@]*@/, "@");

/** The `docker` command follows contexts, so it can work, or see other images, where the lab does not. */
function contextHint(address: string): { hint: string } | undefined {
  const folder = process.env.DOCKER_CONFIG || join(homedir(), ".docker");
  const { DOCKER_CONTEXT, DOCKER_HOST } = process.env;
  const current = (): string | undefined =>
    readJson<{ currentContext?: string }>(folder, "config.json")?.currentContext;
  const name = DOCKER_CONTEXT || (DOCKER_HOST ? undefined : current());
  if (typeof name !== "string") return undefined;
  type Context = { Endpoints?: { docker?: { Host?: string } } };
  const host = readJson<Context>(folder, "contexts/meta", hexOf(digestOf(name)), "meta.json")?.Endpoints?.docker?.Host;
  if (host === undefined || host === address) return undefined;
  return { hint: `\`docker\` uses the context "${name}", but lab does not read contexts. Set DOCKER_HOST=${host}.` };
}

function socketHint(tried: string | undefined, otherwise: string): { hint: string } | undefined {
  const runtime = process.env.XDG_RUNTIME_DIR;
  const rootless = runtime ? [join(runtime, "docker.sock"), join(runtime, "podman/podman.sock")] : [];
  const desktop = [".docker/desktop", ".colima/default", ".orbstack/run", ".rd"];
  const found = [
    ...rootless,
    ...desktop.map((folder) => join(homedir(), folder, "docker.sock")),
    "/run/podman/podman.sock",
  ]
    .filter((path) => path !== tried)
    .find((path) => existsSync(path));
  if (found === undefined) return undefined;
  return { hint: `${otherwise} There is another engine's socket here; to use it, set DOCKER_HOST=unix://${found}.` };
}

/** Docker's settings are only a source of hints, so unreadable ones are as good as none. */
function readJson<T>(...path: string[]): T | undefined {
  try {
    return JSON.parse(readFileSync(join(...path), "utf8"));
  } catch {
    return undefined;
  }
}
