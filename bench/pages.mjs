// How long the page of a 10,000-trial study takes to open in Chromium, beside an empty page and a plain table of the
// same trials.
//
//   node bench/pages.mjs [CHROMIUM]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import which from "which";

const trials = 10_000;
const main = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const executablePath = which.sync(process.argv[2] ?? "chromium");
const cwd = mkdtempSync(join(tmpdir(), "lab-bench-"));
process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));
const env = { PATH: process.env.PATH, HOME: process.env.HOME };
const lab = (...args) =>
  execFileSync(process.execPath, [main, ...args], { cwd, env, maxBuffer: 2 ** 30, stdio: "pipe" });

// Every output differs and has about 2 kB. The arms disagree in two pairs of five.
const protocol = {
  id: "bench",
  baseline: {
    run: `read n; echo "$n $V ${"the agent took another step; ".repeat(70)}"; [ $((n % V)) = 0 ] && echo FAIL || echo PASS`,
    env: { V: "3" },
  },
  arms: { other: { env: { V: "5" } } },
  outcomes: { ok: { when: { output: { contains: "PASS" } } } },
  stages: [{ cases: "cases.csv", decide: { ok: { min_effect: 0 } } }],
};
writeFileSync(join(cwd, "lab.yaml"), "");
writeFileSync(join(cwd, "p.yaml"), JSON.stringify(protocol));
writeFileSync(join(cwd, "cases.csv"), `input\n${Array.from({ length: trials / 2 }, (_, at) => at).join("\n")}`);
lab("register", "p.yaml");
lab("run");

const median = async (work, runs = 5) => {
  const times = [];
  for (let run = 0; run < runs; run++) times.push(await work());
  return times.sort((a, b) => a - b)[Math.floor(runs / 2)].toFixed(0);
};
const timed = async (work) => {
  const start = performance.now();
  await work();
  return performance.now() - start;
};
const load = loadavg()[0];
const writing = await median(() => timed(() => lab("report", "bench")));
const printing = await median(() => timed(() => lab("findings", "bench")));
if (!readFileSync(join(cwd, "bench.html"), "utf8").includes(`${trials / 2} pairs`)) throw new Error("a trial failed");

const rows = JSON.parse(lab("trials", "bench", "--json")).trials.map(
  (row) => `<tr><td>${row.case}<td>${row.arm}<td>${row.outcomes.ok}<td>${row.output}`,
);
writeFileSync(join(cwd, "table.html"), `<!doctype html><table>${rows.join("\n")}</table>`);
writeFileSync(join(cwd, "empty.html"), "<!doctype html><p>.");

const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"].map((part) => `--disable-${part}`);
const browser = await chromium.launch({ executablePath, args: [...quiet, "--no-first-run"] });
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model}, Chromium ${browser.version()}, load ${load.toFixed(1)}\n`,
);
console.log("| page | kB | ms to open |\n| --- | --- | --- |");
const pages = {
  "lab report": "bench.html",
  "an empty page": "empty.html",
  "a plain table of every trial": "table.html",
};
for (const [name, file] of Object.entries(pages)) {
  const ms = await median(
    async () => {
      const page = await browser.newPage();
      // From the request until a frame has been drawn after the load, in a new tab each time.
      const took = await timed(async () => {
        await page.goto(pathToFileURL(join(cwd, file)).href, { timeout: 0 });
        await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
      });
      await page.close();
      return took;
    },
    file === "table.html" ? 1 : 5,
  );
  console.log(`| ${name} | ${(statSync(join(cwd, file)).size / 1000).toFixed(0)} | ${ms} |`);
}
await browser.close();
console.log(
  `\nlab report writes it in ${writing} ms; lab findings takes ${printing} ms. The table was opened once, and the rest are medians of five.`,
);
