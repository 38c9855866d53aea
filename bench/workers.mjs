// How throughput grows with workers, and the most trials a second that one runner can record.
//
//   node bench/workers.mjs [SERVER_PROGRAM]
//
// SERVER_PROGRAM is `redis-server` unless given. All of it runs on this machine, on loopback. Needs GNU time.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { digestOf } from "../dist/lab/storage/digest.js";
import { Connection } from "../dist/runner/workers/transport/connection.js";

const main = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const env = { PATH: process.env.PATH, HOME: process.env.HOME };
const scratch = mkdtempSync(join(tmpdir(), "lab-bench-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true });
});

/** Starts a program, and waits until it prints `ready`. Gives what stops it. */
async function started([file, ...args], cwd, ready) {
  const child = spawn(file, args, { cwd, env });
  children.add(child);
  await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => text.includes(ready) && resolve());
    child.on("error", reject).on("exit", () => reject(new Error(`${file} ended`)));
  });
  return () => child.kill() && once(child, "exit");
}

const probe = createServer();
await once(probe.listen(0, "127.0.0.1"), "listening");
const { port } = probe.address();
probe.close();
const url = `redis://127.0.0.1:${port}`;
const program = process.argv[2] ?? "redis-server";
const stopServer = await started([program, "--bind", "127.0.0.1", "--port", port, "--save", ""], scratch, "Ready to");

function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "lab-"));
  for (const [name, text] of Object.entries({ "lab.yaml": `workers: ${url}`, ...files })) {
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** Runs a study of two arms. `seconds` is from the stage's start to its last trial, by the record. */
async function study(trials, run) {
  const protocol = {
    id: "bench",
    baseline: { run },
    arms: { other: { env: { OTHER: "1" } } },
    outcomes: { ok: { when: { output: { contains: "ok" } } } },
    stages: [{ cases: "cases.csv" }],
  };
  const cases = `input\n${Array.from({ length: trials / 2 }, (_, at) => at).join("\n")}`;
  const cwd = folderWith({ "cases.csv": cases, "p.yaml": JSON.stringify(protocol) });
  execFileSync(process.execPath, [main, "register", "p.yaml"], { cwd, env, stdio: "ignore" });
  const time = ["-o", "time.txt", "-f", "%U %S %M", process.execPath, main, "run"];
  await once(spawn("time", time, { cwd, env, stdio: "ignore" }), "exit");

  const lines = readFileSync(join(cwd, "studies/bench/record.jsonl"), "utf8").trim().split("\n");
  const events = lines.map((line) => JSON.parse(line));
  const graded = events.filter(({ type, values }) => type === "trial-graded" && values.ok === 1);
  if (graded.length !== trials || events.at(-1).type !== "concluded") throw new Error("a trial failed");
  const start = events.find(({ type }) => type === "stage-started");
  const [user, system, kilobytes] = readFileSync(join(cwd, "time.txt"), "utf8").split(" ").map(Number);
  const seconds = (Date.parse(graded.at(-1).at) - Date.parse(start.at)) / 1000;
  return { seconds, cpu: user + system, megabytes: kilobytes / 1024 };
}

async function waiting(count) {
  const start = () => started([process.execPath, main, "worker", "--jobs", "2"], folderWith(), "is waiting");
  const stops = await Promise.all(Array.from({ length: count }, start));
  const { seconds } = await study(128, "sleep 1; echo ok");
  await Promise.all(stops.map((stop) => stop()));
  return 128 / seconds;
}

/** Speaks as a worker does, but makes its reports up, so that all the time is the runner's and the queue's. */
function instantWorker() {
  const conditions = { stage: "main", sandbox: "process", unenforced: [], platform: "none", regime: {} };
  const answer = async (_, { kind, assignment, task }) => {
    if (kind !== "task") return { conditions };
    const report = {
      protocol: assignment.protocol,
      sandbox: "process",
      regime: {},
      moved: [],
      events: [],
      contents: [],
    };
    for (const { stage, arm, regime, trials } of task.specs) {
      const [{ item, repeat, attempt }] = trials;
      const id = { stage, case: item.id, repeat, arm, attempt, regime };
      const output = `ok ${item.id} ${arm}`;
      report.contents.push(btoa(output));
      report.events.push(
        { type: "trial-ran", ...id, stop: "completed", exit: 0, seconds: 0, output: digestOf(output) },
        { type: "trial-graded", ...id, values: { ok: 1 } },
      );
    }
    return report;
  };
  return new Connection(url, { side: "workers", jobs: 64, answer, changed() {} });
}

const load = loadavg()[0];
const [one, eight] = [await waiting(1), await waiting(8)];
const line = instantWorker();
const sizes = [2000, 20_000];
const [few, many] = [await study(sizes[0], "true"), await study(sizes[1], "true")];
await line.close();
await stopServer();

const cpu = (1000 * (many.cpu - few.cpu)) / (sizes[1] - sizes[0]);
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load.toFixed(1)} at the start

| 128 trials that sleep 1 s, two at a time on each worker | trials a second | times one worker's |
| --- | --- | --- |
| 1 worker | ${one.toFixed(2)} | 1.00 |
| 8 workers | ${eight.toFixed(2)} | ${(eight / one).toFixed(2)} |

With a worker that answers at once and every output different, the runner records ${(sizes[1] / many.seconds).toFixed(0)} trials a second.
Each costs it ${cpu.toFixed(2)} ms of CPU, and it has ${many.megabytes.toFixed(0)} MB at ${sizes[1]} trials.`);
