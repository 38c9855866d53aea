import { createHash } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { readFindings } from "../../../dist/index.js";
import { start, write } from "../../lab.ts";
import { events, json, until } from "../../study.ts";

/** Rewrites the draft, and amends the study `s` to it. */
export function amend(folder, draft, more = [], status = 0) {
  write(folder, { "study.yaml": stringify(draft) });
  return json(folder, ["amend", "s", "study.yaml", "--reason", "A second thought.", ...more], status);
}

export async function rerun(folder) {
  await json(folder, ["run", "s"]);
  return readFindings(folder, "s");
}

export const runs = (folder) => events(folder, "trial-ran").length;

/** A line of shell that holds every trial of the cases `held` while the file `gate/shut` exists. */
export const gate = (held) => `case $n in ${held}) while [ -e gate/shut ]; do sleep 0.05; done;; esac`;
export const gated = { baseline: { mounts: { gate: "gate" } } };

/** Runs the study until `count` trials are recorded, and then sends its runner a signal. */
export async function interrupt(folder, count, signal, meanwhile = async () => {}) {
  const { child, done } = start(folder, ["run", "s", "--jobs", "4"]);
  try {
    await until(() => runs(folder) >= count || child.exitCode !== null);
    await meanwhile();
  } finally {
    child.kill(signal);
  }
  return done;
}

/** Rewrites the record and the journal together, with sound chains, as a forger with the files in hand could. */
export function forge(folder, change) {
  const renamed = new Map();
  const rechain = (file, edit) => {
    const all = readFileSync(join(folder, file), "utf8").trim().split("\n");
    let prev = null;
    const lines = edit(all.map((line) => JSON.parse(line))).map(({ hash, ...event }) => {
      const body = JSON.stringify({ ...event, prev });
      prev = `sha256:${createHash("sha256").update(body).digest("hex")}`;
      renamed.set(hash, prev);
      return `${body.slice(0, -1)},"hash":"${prev}"}\n`;
    });
    writeFileSync(join(folder, file), lines.join(""));
  };
  rmSync(join(folder, "studies/s/findings.md"), { force: true });
  rechain("studies/s/record.jsonl", change);
  rechain("journal.jsonl", (all) =>
    all.filter(({ head }) => renamed.has(head)).map((anchor) => ({ ...anchor, head: renamed.get(anchor.head) })),
  );
}
