import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { stringify } from "yaml";
import { lab, scratch } from "./lab.ts";

/** Cases whose ids and inputs are the numbers from `first`. `labels` gives each number's other columns. */
export function numbered(count, labels = () => ({}), first = 1) {
  const rows = Array.from({ length: count }, (_, at) => ({ id: first + at, input: first + at, ...labels(first + at) }));
  return `${[Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => row.join(",")).join("\n")}\n`;
}

/** A protocol whose subject is a line of shell, with the input in $n and `old` or `new` in $V. It succeeds by saying yes. */
export function protocol(script, { baseline, ...rest } = {}) {
  return {
    id: "s",
    baseline: { run: `read n; ${script}`, env: { V: "old" }, ...baseline },
    arms: { new: { env: { V: "new" } } },
    outcomes: { ok: { when: { output: { equals: "yes" } } } },
    stages: [{ cases: "cases.csv" }],
    ...rest,
  };
}

/** A lab that holds `study.yaml` (an object or YAML text), eight numbered cases and these files. */
export function labWith(draft, files = {}) {
  const text = typeof draft === "string" ? draft : stringify(draft);
  return scratch({ "lab.yaml": "", "study.yaml": text, "cases.csv": numbered(8), ...files });
}

/** Runs a command with --json, and expects its exit status. */
export async function json(folder, args, status = 0, env = {}) {
  const result = await lab(folder, [...args, "--json"], env);
  expect(result.status, result.stdout + result.stderr).toBe(status);
  return result.json;
}

export async function registered(draft, files = {}, env = {}) {
  const folder = labWith(draft, files);
  await json(folder, ["register", "study.yaml"], 0, env);
  return folder;
}

/** Registers the study `s` and runs it to its end. */
export async function finished(draft, files = {}, env = {}) {
  const folder = await registered(draft, files, env);
  await json(folder, ["run", "s"], 0, env);
  const findings = await json(folder, ["findings", "s"]);
  return { folder, findings, comparisons: findings.stages[0].comparisons };
}

/** The whole events of a record, of one type or all. */
export function events(folder, type, id = "s") {
  const lines = readFileSync(join(folder, "studies", id, "record.jsonl"), "utf8")
    .split("\n")
    .slice(0, -1);
  return lines.map((line) => JSON.parse(line)).filter((event) => !type || event.type === type);
}

/** Waits for a condition, and fails with its text if it does not come. */
export async function until(holds, seconds = 120) {
  const deadline = Date.now() + seconds * 1000;
  while (!holds()) {
    if (Date.now() > deadline) throw new Error(`Still false after ${seconds} s: ${holds}`);
    await sleep(20);
  }
}

/** Variables under which bubblewrap fails, as it does on macOS, so that trials are plain processes. */
export function withoutBubblewrap() {
  const folder = scratch({ bwrap: "#!/bin/sh\necho 'no user namespaces' >&2\nexit 1\n" });
  chmodSync(join(folder, "bwrap"), 0o755);
  return { PATH: `${folder}:${process.env.PATH}` };
}
