import { spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, onTestFinished, test } from "vitest";

export const root = fileURLToPath(new URL("..", import.meta.url));
export const main = join(root, "dist/cli/main.js");

export const noBubblewrap = spawnSync("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]).status !== 0;
/** The kinds of host sandbox that can run here. */
export const kinds = noBubblewrap ? ["process"] : ["bubblewrap", "process"];

/** A test that is skipped, saying so, where bubblewrap can't run. */
export function contained(name, ...rest) {
  test.skipIf(noBubblewrap)(`${name} (needs bubblewrap)`, ...rest);
}

/** For studies that take long, so that `npm test` alone stays quick. */
export const long = describe.skipIf(!process.env.LAB_TEST_LONG);

export const longTest = test.skipIf(!process.env.LAB_TEST_LONG);

/** Where bubblewrap can't run, a test's protocols accept plain processes, unless they say otherwise. */
function runnableHere(path, content) {
  const isProtocol =
    path.endsWith(".yaml") && typeof content === "string" && /^baseline:|^\{.*"baseline":/m.test(content);
  if (!noBubblewrap || !isProtocol || /\bcontained"?:/.test(content)) return content;
  return content.startsWith("{") ? content.replace("{", '{"contained":false,') : `${content}\ncontained: false\n`;
}

export function write(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), runnableHere(path, content));
  }
}

/** A folder holding these files, removed when the test ends. */
export function scratch(files = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "lab-test-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  write(folder, files);
  return folder;
}

/** Extra certificates double the time that Node takes to start, and no test needs them. */
function inherited() {
  const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env;
  return env;
}

/** Starts the built command. No test may reach the machine's own Docker engine, so the default is a dead end. */
export function start(cwd, args, env = {}) {
  const child = spawn(process.execPath, [main, ...args], {
    cwd,
    env: { ...inherited(), DOCKER_HOST: `unix://${join(cwd, "no-engine.sock")}`, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const seen = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      seen[stream] += text;
    });
  }
  const done = new Promise((resolve) => {
    child.on("close", (status, signal) =>
      resolve({
        status,
        signal,
        ...seen,
        get json() {
          return JSON.parse(seen.stdout);
        },
      }),
    );
  });
  return { child, seen, done };
}

/** Runs the built command to its end. */
export function lab(cwd, args, env = {}) {
  return start(cwd, args, env).done;
}
