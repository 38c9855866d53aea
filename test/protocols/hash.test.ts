import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { json, labWith } from "../study.ts";
import { frozen, frozenIn, registerByMethod1 } from "./drafts.ts";

const text = `id: s
title: A question
baseline: { run: sh agent.sh, files: [agent.sh], env: { A: 1, B: 2 } }
arms: { x: { env: { A: 3 } }, y: { env: { B: null } } }
outcomes:
  ok: { where: { kind: [p, q] }, when: { output: { equals: "{{want}}" } } }
  sane: { when: { ask: sh grade.sh, files: [grade.sh] } }
stages:
  - { cases: cases.csv, decide: { ok: { min_effect: 0.1 }, sane: { rule: no-harm, by: estimate } } }
`;
const inputs = ["café", 'say "a, b"', "two\nlines", "d", "e", "f"];
const cases = inputs.map((input, id) => ({ id, input, kind: "pq"[id % 2], want: id, ...(id === 0 && { note: "n" }) }));
const table = (separator, columns = ["id", "input", "kind", "want", "note"]) =>
  [columns, ...cases.map((item) => columns.map((key) => String(item[key.toLowerCase()] ?? "")))]
    .map(
      (row) =>
        `${row.map((cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell)).join(separator)}\n`,
    )
    .join("");
const files = { "agent.sh": "cat\n", "grade.sh": "echo yes\n", "cases.csv": table(",") };

// Registered studies carry hashes like this one. If it changes, fix the code, never this line.
const pinned = "sha256:fccf0972c3d52399333f039db363e6dbc438a642c024fab7b1825c201b548e20";
const pinnedByMethod1 = "sha256:98407572f874b2f5f6d84b168875641b6497a424380ecffcc4739234465989d2";

test("an old study's unchanged draft still hashes to it", async () => {
  const folder = labWith(text, files);
  await registerByMethod1(folder);
  expect((await json(folder, ["check", "study.yaml"])).hash).toBe(pinnedByMethod1);
  expect((await json(folder, ["register", "study.yaml"])).hash).toBe(pinnedByMethod1);
});

test("lab check and lab register give the pinned hash, however the draft and the cases were saved", async () => {
  expect((await json(labWith(text, files), ["check", "study.yaml"])).hash).toBe(pinned);
  const resaved = `\ufeff# A comment
stages:
  - decide:
      sane: { by: estimate, margin: 0.100, rule: no-harm }
      ok: { rule: helps, min_effect: 1e-1 }
    cases: other.jsonl
    id: main
    alpha: .05
outcomes:
  sane: { when: { files: grade.sh, ask: "sh grade.sh", seconds: 300 }, better: higher }
  ok: { when: { output: { equals: '{{want}}' } }, where: { Kind: [q, p] } }
arms: { y: { env: { B: ~ } }, x: { env: { A: "3" }, against: baseline } }
baseline:
  env: { B: "2", A: 1 } # another
  files: { agent.sh: moved/a.sh }
  run: |
    sh agent.sh
title: "A question"
id: s
`.replaceAll("\n", "\r\n");
  const moved = { "moved/a.sh": "cat\n", "other.jsonl": cases.map((item) => JSON.stringify(item)).join("\r\n") };
  expect((await json(labWith(resaved, { ...files, ...moved }), ["register", "study.yaml"])).hash).toBe(pinned);
});

test.each([
  ["c.csv", `\ufeff${table(";").replaceAll("\n", "\r\n")}`],
  ["c.csv", table(",").replace(/\n(?!lines)/g, "\r")],
  ["c.csv", `My cases\n\n${table(",", ["Note", "WANT", "kind", "input", "ID"])},,,,\n`],
  ["c.tsv", Buffer.from(`\ufeff${table("\t")}`, "utf16le")],
  ["c.json", JSON.stringify({ cases }, null, 2)],
  ["c.yaml", stringify(cases)],
])("the same cases give the same hash (%#: %s)", async (name, content) => {
  expect((await frozen(text.replace("cases.csv", name), { ...files, [name]: content })).hash).toBe(pinned);
});

test("each real change gives a hash of its own", async () => {
  const edits = [
    ["id: s", "id: t"],
    ["A question", "Another"],
    ["sh agent", "bash agent"],
    ["A: 1", "A: 1.0"],
    ["A: 3", "A: 4"],
    ["B: null", "B: ''"],
    ["{ x:", "{ z:"],
    ["y: {", "y: { against: x,"],
    ["run:", "limits: { seconds: 9 }, run:"],
    ["[p, q]", "[p]"],
    ["equals", "contains"],
    ["sane: { when", "sane: { better: lower, when"],
    ["0.1", "0.11"],
    ["estimate", "bound"],
    ["decide", "alpha: 0.04, decide"],
    ["decide", "repeats: 2, decide"],
  ];
  const sources = [
    { "agent.sh": "cat\r\n" },
    { "grade.sh": "echo no\n" },
    { "cases.csv": table(",").replace("café", "café ") },
    { "cases.csv": table(",").replace("p,0", "p,9") },
    { "cases.csv": table(",").replace("\n5,", "\n9,") },
  ];
  const executable = labWith(text, files);
  chmodSync(join(executable, "agent.sh"), 0o755);
  const all = await Promise.all([
    frozen(text, files),
    frozenIn(executable),
    ...edits.map(([from, to]) => frozen(text.replace(from, to), files)),
    ...sources.map((source) => frozen(text, { ...files, ...source })),
  ]);
  expect(new Set(all.map(({ hash }) => hash)).size).toBe(all.length);
});
