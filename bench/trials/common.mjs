import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const main = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "lab-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
process.on("SIGINT", () => process.exit(130));

/** Variables such as NODE_EXTRA_CA_CERTS slow every start of Node, which would flatter the ratios. */
export const bare = { PATH: process.env.PATH, HOME: process.env.HOME, DOCKER_HOST: `unix://${scratch}/none.sock` };

export const numbers = (count, from = 0) => Array.from({ length: count }, (_, at) => from + at);
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[values.length >> 1] + sorted[(values.length - 1) >> 1]) / 2;
}

export const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export function heading(title, ...columns) {
  console.log(`\n${title}\n`);
  row(...columns);
  row(...columns.map(() => "---"));
}

export function write(cwd, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), content, { mode: 0o755 });
  }
  return cwd;
}

export const folderWith = (files) => write(mkdtempSync(join(scratch, "run-")), files);

/** The memory is the peak of the largest process. */
export function timed(command, options) {
  const report = join(scratch, "time.txt");
  const start = performance.now();
  const stdout = execFileSync("time", ["-o", report, "-f", "%M", ...command], {
    stdio: "pipe",
    encoding: "utf8",
    maxBuffer: 2 ** 30,
    env: bare,
    ...options,
  });
  const ms = performance.now() - start;
  return { ms, megabytes: Number(readFileSync(report, "utf8")) / 1024, stdout };
}

export const lab = (cwd, args, env = bare) => timed([process.execPath, main, ...args], { cwd, env });

export const subjects = { same: "echo ok", different: 'echo "ok $LAB_SEED$OTHER"' };

/** Trials come in pairs, and a study with too few to pass is refused. */
export const sized = (trials) => 2 * Math.max(5, Math.ceil(trials / 2));

/** The files of a study of two arms. */
export function draft(trials, subject, id = "bench") {
  const protocol = {
    id,
    baseline: { run: "sh subject.sh", files: ["subject.sh"] },
    arms: { other: { env: { OTHER: "1" } } },
    outcomes: { ok: { when: { output: { contains: "ok" } } } },
    stages: [{ cases: "cases.csv" }],
    // One row measures plain processes.
    contained: false,
  };
  return {
    "subject.sh": subject,
    "cases.csv": ["input", ...numbers(trials / 2).map((at) => `${id} ${at}`)].join("\n"),
    "p.yaml": JSON.stringify(protocol),
  };
}

/** The same with a screen of two arms before it, which takes all but ten of the trials. */
function screened(trials, subject) {
  const files = draft(10, subject);
  const protocol = JSON.parse(files["p.yaml"]);
  protocol.arms.third = { env: { OTHER: "2" } };
  protocol.stages.unshift({ role: "screen", cases: "screen.csv", screen: { trials: trials - 10, keep: 1 } });
  return { ...files, "screen.csv": draft(trials, subject, "screen")["cases.csv"], "p.yaml": JSON.stringify(protocol) };
}

/** Takes a study from its draft to its findings, and measures each command. Throws unless every trial passed. */
export function study(trials, { subject = subjects.same, sandbox = "bubblewrap", shim, screen } = {}) {
  // A `bwrap` that fails leaves lab with plain processes. Inside the lab, its folder is hidden from trials.
  const bwrap = sandbox === "process" ? "exit 1" : shim;
  const cwd = folderWith({
    "lab.yaml": "",
    "shim/bwrap": `#!/bin/sh\n${bwrap}\n`,
    ...(screen ? screened : draft)(trials, subject),
  });
  const env = bwrap ? { ...bare, PATH: `${cwd}/shim:${bare.PATH}` } : bare;
  const register = lab(cwd, ["register", "p.yaml"], env);
  const run = lab(cwd, ["run", "--jobs", "2"], env);
  const findings = lab(cwd, ["findings", "bench", "--json"]);
  const { stages } = JSON.parse(findings.stdout);
  const { comparisons, conditions } = stages.at(-1);
  const inScreen = (stages[0].ranking ?? []).reduce((sum, { successes }) => sum + successes, 0);
  const { pairs, means } = comparisons[0];
  if (inScreen + pairs * 2 !== trials || means.arm + means.baseline !== 2 || conditions.sandbox !== sandbox)
    throw new Error(`a trial failed, or did not run in a ${sandbox}`);
  return { cwd, register, run, findings };
}
