import { spawn } from "node:child_process";
import { chmodSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, onTestFinished, vi } from "vitest";
import { hostSandbox } from "../../../trials/sandboxes/host.ts";
import { root, scratch } from "../../lab.ts";

export { exec, lines } from "../../../trials/sandboxes/checks/rig.ts";
export { kinds } from "../../lab.ts";

export const empty = { files: [], home: [], mounts: [], network: false, serves: false };

/** Runs `act` with these variables set in the runner. */
export async function withEnv(env, act) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  try {
    return await act();
  } finally {
    vi.unstubAllEnvs();
  }
}

/** Makes a sandbox that is closed when the test ends, and gives a function that opens its containers. */
export async function opener(kind, { lab = join(scratch(), "lab"), env = {} } = {}) {
  const { sandbox } = await withEnv(env, () => hostSandbox({ lab }, kind));
  onTestFinished(() => sandbox.close());
  return (spec = {}) => sandbox.open({ ...empty, ...spec });
}

/** The same, with one sandbox for all the tests of a suite. */
export function sharedOpener(kind) {
  const shared = {};
  const opened = [];
  afterEach(() => Promise.all(opened.splice(0).map((container) => container.close())));
  beforeAll(async () => void Object.assign(shared, await hostSandbox({ lab: "/nowhere/lab" }, kind)));
  afterAll(() => shared.sandbox?.close());
  return async (spec = {}) => {
    const container = await shared.sandbox.open({ ...empty, ...spec });
    opened.push(container);
    return container;
  };
}

/** The ids of the processes whose command line holds this text. */
export function processesWith(marker) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, "utf8").includes(marker);
    } catch {
      return false;
    }
  });
}

/** Runs `body` in a runner of its own, on the built code, with `sandbox`, `open`, `exec` and `lines` in scope. */
export function runner(kind, body, { before = [], ordinary = false, stdio = [], tmp = scratch() } = {}) {
  // A copy, because an ordinary user may not be able to read this checkout.
  const folder = scratch({ "package.json": '{ "type": "module" }' });
  for (const path of ["trials/sandboxes", "trials/fault.js", "common/errors.js", "common/text.js"]) {
    cpSync(join(root, "dist", path), join(folder, path), {
      recursive: true,
      filter: (file) => !/docker|\.d\.ts$/.test(file),
    });
  }
  chmodSync(folder, 0o755);
  chmodSync(tmp, 0o777);
  const script = `
    import { hostSandbox, unenforced } from "./trials/sandboxes/host.js";
    import { exec, lines } from "./trials/sandboxes/checks/rig.js";
    const { sandbox } = await hostSandbox({ lab: "/nowhere/lab" }, "${kind}");
    const open = (spec) => sandbox.open({ ...${JSON.stringify(empty)}, ...spec });
    const print = (value) => console.log(JSON.stringify(value));
    ${body}
    await sandbox.close();`;
  const [program, ...args] = [...before, process.execPath, "--input-type=module"];
  const child = spawn(program, args, {
    cwd: folder,
    env: { PATH: "/usr/bin:/bin", HOME: "/nowhere/home", TMPDIR: tmp },
    stdio: ["pipe", "pipe", "inherit", ...stdio],
    ...(ordinary && process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {}),
  });
  child.stdin.end(script);
  onTestFinished(() => void child.kill("SIGKILL"));
  const printed = async () =>
    (await text(child.stdout))
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { child, tmp, printed };
}
