// Time and peak memory of `lab analyze` on a million rows, beside parsing alone, and of `lab power`.
// Run `npm run build`, then `node bench/analyze.mjs [RUNS]`.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const main = join(root, "dist/cli/main.js");
const runs = Number(process.argv[2] ?? 3);
const rows = 1_000_000;
const folder = mkdtempSync(join(tmpdir(), "lab-bench-"));

const probe = join(folder, "probe.cjs");
writeFileSync(probe, 'process.on("exit", () => require("fs").writeSync(3, JSON.stringify(process.resourceUsage())));');

function measure(name, args) {
  const samples = Array.from({ length: runs }, () => {
    const start = performance.now();
    const stdio = ["ignore", "pipe", "inherit", "pipe"];
    const { status, output } = spawnSync(process.execPath, ["-r", probe, ...args], { cwd: root, stdio });
    if (status !== 0) throw new Error(`${name} exited with ${status}`);
    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3]);
    return [(performance.now() - start) / 1e3, (userCPUTime + systemCPUTime) / 1e6, maxRSS / 1024];
  });
  const median = (at) => samples.map((sample) => sample[at]).sort((a, b) => a - b)[runs >> 1];
  console.log(`| ${name} | ${median(0).toFixed(2)} | ${median(1).toFixed(2)} | ${median(2).toFixed(0)} |`);
}

let state = 1;
function pass(rate) {
  state = (state * 48271) % 2147483647;
  return Number(state / 2147483647 < rate);
}

function table(name, header, row) {
  const file = join(folder, name);
  writeFileSync(file, `${header}${Array.from({ length: rows }, (_, at) => row(at)).join("\n")}\n`);
  return file;
}

const arm = (at) => (at % 2 ? "new" : "baseline");
const score = (at) => (at % 9973 === 0 ? "error" : pass(at % 2 ? 0.601 : 0.6));
try {
  const long = table(
    "long.csv",
    "case,arm,pass,repo\n",
    (at) => `case-${at >> 1},${arm(at)},${score(at)},r${(at >> 1) % 1000}`,
  );
  const repeats = table(
    "repeats.csv",
    "case,arm,repeat,pass\n",
    (at) => `case-${Math.floor(at / 10)},${arm(at)},${(at % 10) >> 1},${score(at)}`,
  );
  const wide = table("wide.csv", "case,baseline,new\n", (at) => `case-${at},${score(2 * at)},${score(2 * at + 1)}`);
  const cost = (at) => `${(0.5 + (at % 97) / 100 + pass(0.5) / 10).toFixed(4)}`;
  const costs = table("costs.csv", "case,arm,cost\n", (at) => `case-${at >> 1},${arm(at)},${cost(at)}`);
  const lines = table("long.jsonl", "", (at) =>
    JSON.stringify({ case: `case-${at >> 1}`, arm: arm(at), pass: score(at) }),
  );
  const parse = 'require("papaparse").parse(fs.readFileSync(process.argv[1], "utf8"), { header: true })';

  console.log(
    `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}; median of ${runs}\n`,
  );
  console.log("| | wall s | CPU s | peak MB |\n| --- | --- | --- | --- |");
  measure("papaparse alone, long CSV into objects", ["-e", parse, long]);
  measure("long CSV, 500,000 pairs", [main, "analyze", long]);
  measure("the same in 1,000 clusters", [main, "analyze", long, "--cluster", "repo"]);
  measure("100,000 cases × 5 repeats", [main, "analyze", repeats]);
  measure("wide CSV, 1,000,000 pairs", [main, "analyze", wide]);
  measure("JSON Lines, 500,000 pairs", [main, "analyze", lines]);
  measure("costs, 500,000 pairs", [main, "analyze", costs, "--score", "cost", "--better", "lower"]);
  measure("Node alone", ["-e", "0"]);
  measure("`lab power`, helps, 1,000 pairs", [main, ..."power --gain 0.25 --loss 0.02 --pairs 1000".split(" ")]);
  measure("`lab power`, no-harm, 1,000 pairs", [
    main,
    ..."power --gain 0.1 --loss 0.1 --margin 0.05 --pairs 1000".split(" "),
  ]);
} finally {
  rmSync(folder, { recursive: true });
}
