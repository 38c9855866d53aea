// What a trial's diff costs in a workspace of 20,000 files and 200 MB, beside `cp -r` and git's own diff.
//
//   node bench/diff.mjs [FILES]
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { loadavg, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { ChangeWatch } from "../dist/trials/evidence/changes.js";

const count = Number(process.argv[2] ?? 20_000);
const root = realpathSync(mkdtempSync(join(tmpdir(), "lab-bench-")));
process.on("exit", () => rmSync(root, { recursive: true, force: true }));
const [source, work, empty] = ["source", "work", "empty"].map((name) => join(root, name));
const run = (script) => execFileSync("sh", ["-c", script], { cwd: root, stdio: "pipe" });
const runtime = { secrets: {}, signal: new AbortController().signal };

async function timed(name, work, times = 1) {
  const start = performance.now();
  for (let time = 0; time < times; time++) await work();
  console.log(`${name.padEnd(44)}${((performance.now() - start) / times).toFixed(2).padStart(10)} ms`);
}

const files = Array.from({ length: count }, (_, at) => {
  const path = `src/${at % 20}/${at % 1000}/${at}.py`;
  mkdirSync(dirname(join(source, path)), { recursive: true });
  writeFileSync(join(source, path), `value_${at} = 1\n`.repeat(700).slice(0, 10_000));
  return { path, source: join(source, path), executable: false };
});
mkdirSync(empty);

console.log(`${count} files, load ${loadavg()[0].toFixed(1)}`);
await timed("cp -r", () => run("cp -r source work"));
const watch = new ChangeWatch({ folder: work }, runtime);
await timed("lab: the look before the subject", () => watch.start(files, []));
await timed("lab: a diff of nothing", () => watch.diff());
await timed("git: init and add, before the subject", () => run("cd work && git init -q && git add -A"));
for (const { path } of files.slice(0, 10)) appendFileSync(join(work, path), "changed\n");
await timed("lab: a diff of 10 files", () => watch.diff());
await timed("git: a diff of 10 files", () => run("cd work && git diff"));
await timed("lab: a trial with an empty folder", () => new ChangeWatch({ folder: empty }, runtime).diff(), 1000);
