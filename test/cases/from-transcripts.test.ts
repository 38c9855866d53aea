import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { long, write } from "../lab.ts";
import { miningLab, session } from "../mining/transcripts.ts";
import { json } from "../study.ts";

const rowsOf = (folder, side, within = "cases") =>
  readFileSync(join(folder, within, `${side}.jsonl`), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

const conversation = (at) =>
  session(`s${at}`, { start: 1e12 })
    .user(`Fix bug ${at} with ghp_${"a1B2c3".repeat(6)}`)
    .tool("Read", { file_path: "a.py" }, "code")
    .run(`python3 a${at}.py`)
    .fail(`python b${at}.py`, "bash: python: command not found")
    .say("The future");
const conversations = (from, count, within = "") =>
  Object.fromEntries(
    Array.from({ length: count }, (_, at) => [`${within}${from + at}.jsonl`, conversation(from + at).text()]),
  );

test("cases end before their outcome, and each positive has a control of its tool and conversation", async () => {
  const folder = miningLab(conversations(0, 8));
  const [{ mode }] = (await json(folder, ["mine"])).failures;
  expect(await json(folder, ["modes", mode, "--export", "cases"])).toMatchObject({ lost: 0, unmatched: 0 });
  for (const side of ["test", "held-out"]) {
    const rows = rowsOf(folder, side);
    for (const { input, kind, cluster } of rows) {
      expect(input).toMatch(kind === "positive" ? /Call of Bash: python b\d.py$/ : /Call of Bash: python3 a\d.py$/);
      expect(input).toMatch(/^User: Fix bug \d with \[secret\]/);
      expect(input).not.toMatch(/not found|future/);
      expect(rows.filter((row) => row.cluster === cluster && row.kind !== kind)).toHaveLength(1);
    }
  }
});

long("exported cases", () => {
  test("keep their side and their rows as transcripts come and go, and run as a study", async () => {
    const folder = miningLab(conversations(0, 10));
    const [{ mode }] = (await json(folder, ["mine"])).failures;
    await json(folder, ["modes", mode, "--export", "cases"]);
    const before = ["test", "held-out"].map((side) => rowsOf(folder, side));
    rmSync(join(folder, "logs/0.jsonl"));
    write(folder, conversations(10, 14, "logs/"));
    await json(folder, ["mine"]);
    await json(folder, ["modes", mode, "--export", "cases"]);
    expect((await json(folder, ["modes", mode, "--export", "afresh"])).lost).toBe(1);
    const clusters = (side, within) => new Set(rowsOf(folder, side, within).map(({ cluster }) => cluster));
    for (const [at, side] of ["test", "held-out"].entries()) {
      expect(rowsOf(folder, side).slice(0, before[at].length)).toEqual(before[at]);
      expect([...clusters(side, "cases")]).toEqual(expect.arrayContaining([...clusters(side, "afresh")]));
    }
    expect(clusters("test").size + clusters("held-out").size).toBe(24);

    const warns = { output: { equals: "warn" } };
    const study = {
      id: "guard",
      baseline: { run: 'tail -n 1 | grep -q "$BAD" && echo warn; true', env: { BAD: "rm -rf" } },
      arms: { python: { env: { BAD: "python " } } },
      outcomes: { caught: { where: { kind: "positive" }, when: warns } },
      stages: [
        { cases: "cases/test.jsonl", cluster: "cluster" },
        { id: "held-out", role: "replication", cases: "cases/held-out.jsonl", cluster: "cluster" },
      ],
    };
    write(folder, { "study.yaml": stringify(study) });
    await json(folder, ["register", "study.yaml"]);
    await json(folder, ["run", "guard"]);
    expect((await json(folder, ["findings", "guard"])).stages.map(({ verdict }) => verdict)).toEqual([
      "helps",
      "helps",
    ]);
  });

  test("of an interruption end where the agent took over", async () => {
    const files = [0, 1, 2, 3, 4, 5, 6, 7].map((at) => [
      `${at}.jsonl`,
      session(`s${at}`, { start: 1e12 })
        .user(`Calm ${at}`)
        .say("Done")
        .user("Rash")
        .say("Half a")
        .user("[Request interrupted by user]"),
    ]);
    const folder = miningLab(Object.fromEntries(files));
    const [{ mode }] = (await json(folder, ["mine"])).failures;
    await json(folder, ["modes", mode, "--export", "cases"]);
    const rows = [...rowsOf(folder, "test"), ...rowsOf(folder, "held-out")];
    expect(rows).toHaveLength(16);
    for (const { input, kind } of rows) expect(input).toMatch(kind === "positive" ? /User: Rash$/ : /^User: Calm \d$/);
  });
});
