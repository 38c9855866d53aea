import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, cpSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { main, scratch, write } from "../../lab.ts";
import { events, json } from "../../study.ts";

const program = process.env.LAB_TEST_REDIS;
// Each test starts many processes, and waits out the silence of some.
export const withServer = (name, tests) => describe.skipIf(!program)(name, { timeout: 400_000 }, tests);

/** Looks seldom, since each look reads a record or walks /proc. */
export async function until(holds) {
  while (!holds()) await sleep(150);
}

export function copyOf(folder) {
  const copy = scratch();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

/** Starts a program, in a network namespace if one is named, and kills it when the test ends. */
function launch(command, { cwd, env = {}, namespace }) {
  const [file, ...args] = namespace ? ["ip", "netns", "exec", namespace, ...command] : command;
  const { NODE_EXTRA_CA_CERTS: _, ...inherited } = process.env;
  const own = { ...inherited, DOCKER_HOST: `unix://${join(cwd, "no-engine.sock")}`, ...env };
  const child = spawn(file, args, { cwd, env: own, stdio: ["ignore", "pipe", "pipe"] });
  const it = {
    child,
    stdout: "",
    said: "",
    done: once(child, "close").then(([status]) => status),
    stop(signal = "SIGKILL") {
      child.kill(signal);
      return it.done;
    },
    async says(text) {
      const has = () => (typeof text === "string" ? it.said.includes(text) : text.test(it.said));
      await until(() => has() || child.stdout.closed);
      expect(has(), `${text} in: ${it.said}`).toBe(true);
    },
  };
  child.stdout.setEncoding("utf8").on("data", (text) => {
    it.stdout += text;
    it.said += text;
  });
  child.stderr.setEncoding("utf8").on("data", (text) => {
    it.said += text;
  });
  onTestFinished(async ({ task }) => {
    await it.stop();
    if (task.result.state === "fail" && command[0] !== program) console.log(`lab ${command[2]}:\n${it.said}`);
  });
  return it;
}

export async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

/** A server that keeps nothing on disk. `flags` may be a function of its port. */
export async function server({ flags = () => [], host = "127.0.0.1", namespace = undefined } = {}) {
  const port = await freePort();
  const command = [program, "--bind", host, "--port", port, "--save", "", "--protected-mode", "no", ...flags(port)];
  const it = {
    url: `redis://${host}:${port}`,
    port,
    async start() {
      it.process = launch(command.map(String), { cwd: scratch(), namespace });
      await it.process.says("Ready to accept connections");
    },
  };
  await it.start();
  return it;
}

/** Namespaces that reach only a hub, where the server is. Nothing is added to this machine's own network. */
export function network() {
  const ip = (line) => execFileSync("ip", line.split(" "));
  const make = () => {
    const name = `lab-test-${randomBytes(4).toString("hex")}`;
    ip(`netns add ${name}`);
    onTestFinished(() => void ip(`netns del ${name}`));
    ip(`-n ${name} link set lo up`);
    return name;
  };
  const hub = { namespace: make(), host: "10.77.0.1" };
  ip(`-n ${hub.namespace} addr add ${hub.host}/32 dev lo`);
  let count = 0;
  const machine = () => {
    const [namespace, n] = [make(), ++count];
    const link = (state) => ip(`-n ${hub.namespace} link set to${n} ${state}`);
    ip(`-n ${hub.namespace} link add to${n} type veth peer name eth0 netns ${namespace}`);
    ip(`-n ${hub.namespace} addr add 10.77.${n}.1/30 dev to${n}`);
    ip(`-n ${namespace} addr add 10.77.${n}.2/30 dev eth0`);
    ip(`-n ${namespace} link set eth0 up`);
    link("up");
    ip(`-n ${namespace} route add ${hub.host} via 10.77.${n}.1`);
    return { namespace, link };
  };
  return { hub, machine };
}

/** A subject that starts so, and mounts `here`, waits for as long as its worker has the file `here/hold`. */
export const held = "while [ -e here/hold ]; do sleep 0.5; done";
export const here = { mounts: { here: "here" } };

/** A worker in a folder of its own, once it is connected. `yaml` is the rest of its lab.yaml. */
export async function worker(workers, { files = {}, yaml = "", jobs = 2, env = {}, namespace = undefined } = {}) {
  const folder = scratch({ "lab.yaml": yaml + stringify({ workers }), "here/version": "1", ...files });
  const it = launch([process.execPath, main, "worker", ...(jobs ? ["--jobs", String(jobs)] : [])], {
    cwd: folder,
    env,
    namespace,
  });
  await it.says("is waiting for trials");
  return Object.assign(it, {
    folder,
    id: /Worker (\w+)/.exec(it.said)[1],
    hold: () => write(folder, { "here/hold": "" }),
    free: () => rmSync(join(folder, "here/hold")),
    waiting: () => waitingUnder(it.child.pid),
    isHeld: () => waitingUnder(it.child.pid).length > 0,
  });
}

/** The processes of subjects that wait for `here/hold` to go. */
function waitingUnder(pid, parent = undefined) {
  try {
    if (readFileSync(`/proc/${pid}/cmdline`, "utf8").startsWith("sleep\u00000.5")) return [parent];
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);
    return children.flatMap((child) => waitingUnder(child, pid));
  } catch {
    return [];
  }
}

export function setWorkers(folder, workers) {
  appendFileSync(join(folder, "lab.yaml"), stringify({ workers }));
}

/** Starts `lab run s`. `ended` expects its exit status, and gives what came of the study. */
export function runner(folder, { env = {}, namespace = undefined } = {}) {
  const it = launch([process.execPath, main, "run", "s", "--json"], { cwd: folder, env, namespace });
  return Object.assign(it, {
    async ended(status = 0) {
      expect(await it.done, it.said).toBe(status);
      return JSON.parse(it.stdout).studies[0];
    },
  });
}

export const comparisons = (folder) => events(folder, "stage-decided").map((stage) => stage.comparisons);

/** The comparisons that a copy of this lab gets with no workers. */
export async function locally(folder, env = {}) {
  const copy = copyOf(folder);
  await json(copy, ["run", "s", "--jobs", "4"], 0, env);
  return comparisons(copy);
}

/** The cases whose arms' last runs were made on more than one worker. */
export function splitPairs(folder) {
  const last = new Map(events(folder, "trial-ran").map((run) => [`${run.stage} ${run.case} ${run.arm}`, run]));
  const runs = [...last.values()];
  return runs.filter((a) => runs.some((b) => a.stage === b.stage && a.case === b.case && a.worker !== b.worker));
}
