// Time and peak memory of `lab mine` with no model, beside parsing the same lines.
// Run `npm run build`, then `node bench/mining.mjs FOLDER [MEGABYTES] [RUNS]`. FOLDER holds real Claude Code
// transcripts, which are copied with new ids and times until there are enough.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const [source, megabytes = 1024, runs = 3] = process.argv.slice(2);
if (!source) throw new Error("Name a folder of Claude Code transcripts.");
const main = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "lab-bench-"));
const [lab, transcripts, probe] = ["lab", "transcripts", "probe.cjs"].map((name) => join(folder, name));

// The least that any reader must do: split the bytes into lines, and parse each.
const parse = `for (const name of fs.readdirSync(process.argv[1])) {
  const bytes = fs.readFileSync(path.join(process.argv[1], name));
  for (let start = 0, end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1)
    JSON.parse(bytes.toString("utf8", start, end));
}`;

const stream = `(async () => {
  for (const name of fs.readdirSync(process.argv[1]))
    for await (const line of readline.createInterface(fs.createReadStream(path.join(process.argv[1], name))))
      JSON.parse(line);
})()`;

/** Another conversation. Its paths differ too, so that masking one copy does not serve for the next. */
function copyOf(text, copy) {
  const tag = copy.toString(16).padStart(8, "0");
  const moved = (time) => new Date(Date.parse(time) + copy * 60_000).toISOString();
  return text
    .replace(/\b[\da-f]{8}(?=-[\da-f]{4}-)/g, tag)
    .replace(/\b(toolu|msg)_/g, `$1_${tag}`)
    .replace(/(?<="timestamp":")[^"]+/g, moved)
    .replaceAll("/path/to/", `/path/${copy}/`);
}

function once(args) {
  const start = performance.now();
  const options = { cwd: lab, stdio: ["ignore", "pipe", "inherit", "pipe"], maxBuffer: 2 ** 30 };
  const { status, output } = spawnSync(process.execPath, ["-r", probe, ...args], options);
  if (status !== 0) throw new Error(`${args[1]} exited with ${status}`);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(output[3]);
  const figures = [(performance.now() - start) / 1e3, (userCPUTime + systemCPUTime) / 1e6, maxRSS / 1024];
  return { figures, said: output[1].toString().split("\n")[0] };
}

try {
  for (const made of [lab, transcripts]) mkdirSync(made);
  writeFileSync(
    probe,
    'process.on("exit", () => require("fs").writeSync(3, JSON.stringify(process.resourceUsage())));',
  );
  writeFileSync(join(lab, "lab.yaml"), "transcripts: [../transcripts]\n");
  const texts = readdirSync(source)
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => readFileSync(join(source, name), "utf8"));
  for (let copy = 0, bytes = 0; bytes < megabytes * 2 ** 20; copy++) {
    const text = copyOf(texts[copy % texts.length], copy);
    writeFileSync(join(transcripts, `${copy}.jsonl`), text);
    bytes += Buffer.byteLength(text);
  }

  const steps = {
    "parsing alone, streamed with readline": () => once(["-e", stream, transcripts]),
    "parsing alone, whole files": () => once(["-e", parse, transcripts]),
    "first pass": () => {
      for (const made of ["archive", ".cache"]) rmSync(join(lab, made), { recursive: true, force: true });
      return once([main, "mine"]);
    },
    "second pass, nothing new": () => once([main, "mine"]),
    "one file has grown": () => {
      appendFileSync(join(transcripts, "0.jsonl"), '{"type":"summary"}\n');
      return once([main, "mine"]);
    },
  };
  const rounds = Array.from({ length: runs }, () => Object.values(steps).map((step) => step()));
  console.log(
    `Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}; median of ${runs}`,
  );
  console.log(`${megabytes} MB. ${rounds[0][2].said}\n\n| | wall s | CPU s | peak MB |\n| --- | --- | --- | --- |`);
  for (const [step, name] of Object.keys(steps).entries()) {
    const median = (at) => rounds.map((round) => round[step].figures[at]).sort((a, b) => a - b)[runs >> 1];
    console.log(`| ${name} | ${median(0).toFixed(2)} | ${median(1).toFixed(2)} | ${median(2).toFixed(0)} |`);
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
