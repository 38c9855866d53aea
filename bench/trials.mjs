// What a recorded trial costs, two at a time, beside xargs and, if given, the peers.
//
//   node bench/trials.mjs [PEER_COMMAND...]
//
// PEER_COMMAND gets the two sizes as arguments, and prints a row `| tool | wall ms a trial | CPU ms |` for each peer.
// Needs GNU time and bubblewrap.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const main = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const sizes = [200, 2000];
// Variables such as NODE_EXTRA_CA_CERTS slow every start of Node, which would flatter the ratios.
const bare = { PATH: process.env.PATH, HOME: process.env.HOME };
const scratch = mkdtempSync(join(tmpdir(), "lab-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

function timed(command, options) {
  const report = join(scratch, "time.txt");
  const start = performance.now();
  execFileSync("time", ["-o", report, "-f", "%M", ...command], { stdio: "pipe", ...options });
  return { ms: performance.now() - start, megabytes: Number(readFileSync(report, "utf8")) / 1024 };
}

/** The slope between the two sizes, from the best of three runs of each, so that start-up is left out. */
function marginal(run) {
  const [few, many] = sizes.map((size) => [1, 2, 3].map(() => run(size)).sort((a, b) => a.ms - b.ms));
  return {
    ms: (many[0].ms - few[0].ms) / (sizes[1] - sizes[0]),
    megabytes: Math.max(...many.map((each) => each.megabytes)),
  };
}

const numbers = (count) => Array.from({ length: count }, (_, at) => at).join("\n");
let lastLab;

function study(trials, subject, env) {
  const cwd = mkdtempSync(join(scratch, "lab-"));
  const protocol = {
    id: "bench",
    baseline: { run: "sh subject.sh", files: ["subject.sh"] },
    arms: { other: { env: { OTHER: "1" } } },
    outcomes: { ok: { when: { output: { contains: "ok" } } } },
    stages: [{ cases: "cases.csv" }],
  };
  const files = {
    "lab.yaml": "",
    "subject.sh": subject,
    "cases.csv": `input\n${numbers(trials / 2)}`,
    "p.yaml": JSON.stringify(protocol),
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  const lab = (...args) => execFileSync(process.execPath, [main, ...args], { cwd, env });
  lab("register", "p.yaml");
  const result = timed([process.execPath, main, "run", "--jobs", "2"], { cwd, env });
  const [{ comparisons, conditions }] = JSON.parse(lab("findings", "bench", "--json")).stages;
  const { pairs, means } = comparisons[0];
  const kind = env === bare ? "bubblewrap" : "process";
  if (pairs * 2 !== trials || means.arm + means.baseline !== 2 || conditions.sandbox !== kind)
    throw new Error("a trial failed");
  lastLab = cwd;
  return result;
}

mkdirSync(join(scratch, "bin"));
writeFileSync(join(scratch, "bin/bwrap"), "#!/bin/sh\nexit 1\n", { mode: 0o755 });
const noBubblewrap = { ...bare, PATH: `${join(scratch, "bin")}:${process.env.PATH}` };
writeFileSync(join(scratch, "subject.sh"), "echo ok");
const xargs = (wrapper) => (trials) =>
  timed(["xargs", "-P2", "-n1", ...wrapper, "sh", "subject.sh"], { cwd: scratch, input: numbers(trials) });
const bubblewrap = "bwrap --unshare-all --die-with-parent --new-session --ro-bind / / --proc /proc --dev /dev".split(
  " ",
);
const distinct = 'echo "ok $LAB_SEED$OTHER"';

const load = loadavg()[0];
const rows = {
  "xargs, a plain process": marginal(xargs([])),
  "xargs, bubblewrap": marginal(xargs(bubblewrap)),
  "lab, a plain process": marginal((trials) => study(trials, "echo ok", noBubblewrap)),
  "lab, a plain process, every output different": marginal((trials) => study(trials, distinct, noBubblewrap)),
  "lab, bubblewrap": marginal((trials) => study(trials, "echo ok", bare)),
  "lab, bubblewrap, every output different": marginal((trials) => study(trials, distinct, bare)),
};

const starts = { node: ["-e", "0"], status: [main, "status"] };
const times = { node: [], status: [] };
for (let run = 0; run < 21; run++) {
  for (const [name, args] of Object.entries(starts)) {
    const start = performance.now();
    spawnSync(process.execPath, args, { cwd: lastLab, env: bare });
    times[name].push(performance.now() - start);
  }
}
const [node, status] = [times.node, times.status].map((each) => each.sort((a, b) => a - b)[10]);

const [peerCommand, ...peerArguments] = process.argv.slice(2);
const printed = peerCommand
  ? execFileSync(peerCommand, [...peerArguments, ...sizes.map(String)], { encoding: "utf8" })
  : "";
const peers = [...printed.matchAll(/^\| (inspect|promptfoo) \| (\d+\.\d+) \| \d+\.\d+ \|$/gm)].map(([, name, ms]) => [
  name,
  { ms: Number(ms) },
]);
const fastest = Math.min(...peers.map(([, { ms }]) => ms));

console.log(printed);
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}, load ${load.toFixed(1)} at the start\n`,
);
console.log(`| | ms a trial | of the faster peer | MB at ${sizes[1]} trials |\n| --- | --- | --- | --- |`);
for (const [name, { ms, megabytes }] of [...Object.entries(rows), ...peers]) {
  const share = peers.length > 0 ? (ms / fastest).toFixed(2) : "";
  console.log(`| ${name} | ${ms.toFixed(2)} | ${share} | ${name.startsWith("lab") ? megabytes.toFixed(0) : ""} |`);
}
console.log(
  `\nlab status: ${status.toFixed(0)} ms, ${(status / node).toFixed(2)} times node -e 0 (${node.toFixed(0)} ms).`,
);
