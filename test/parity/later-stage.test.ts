import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { long, write } from "../lab.ts";
import { events, finished, json, labWith, numbered, protocol } from "../study.ts";

long("a later stage (skipped without LAB_TEST_LONG)", () => {
  test("is checked without the arms that have stopped, and says where its `with` departs from production", async () => {
    const draft = protocol("[ $V = new ] && echo yes || echo no", {
      arms: { new: { env: { V: "new" } }, idle: { env: { W: "1" } } },
      parity: "parity/v1.json",
      stages: [
        { cases: "cases.csv" },
        { id: "again", role: "confirmation", cases: "more.csv", repeats: 1, with: { env: { MODEL: "small" } } },
      ],
    });
    const folder = labWith(draft, { "cases.csv": numbered(6), "more.csv": numbered(2, undefined, 7) });
    await json(folder, ["parity", "capture", "v1", "--env", "MODEL", "--probe", 'w=echo "w$W"'], 0, { MODEL: "large" });
    await json(folder, ["register", "study.yaml"]);
    await json(folder, ["run", "s"]);
    expect(events(folder, "stage-started").map(({ parity }) => parity)).toMatchObject([
      { ok: true, followed: [{ arm: { name: "idle" } }], allowed: [] },
      { ok: true, followed: [], allowed: [{ fact: "env.MODEL", production: "large", lab: "small" }] },
    ]);
  });

  test("warns if its regime is not that of the stage before", async () => {
    const draft = protocol("[ $V = new ] && echo yes || echo no", {
      baseline: { mounts: { here: "here" } },
      regime: { index: { probe: "cat here/version" } },
      stages: [{ cases: "cases.csv" }, { id: "again", role: "replication", cases: "more.csv" }],
    });
    const { folder, findings } = await finished(draft, {
      "more.csv": numbered(6, undefined, 11),
      "here/version": "v1",
    });
    expect(findings.warnings).toEqual([]);

    // What a kill between the two stages leaves.
    const lines = readFileSync(join(folder, "studies/s/record.jsonl"), "utf8").split("\n");
    const kept = lines.slice(0, lines.findIndex((line) => line.includes('"stage-decided"')) + 1);
    write(folder, { "studies/s/record.jsonl": `${kept.join("\n")}\n`, "journal.jsonl": "", "here/version": "v2" });
    rmSync(join(folder, "studies/s/findings.md"));
    expect((await json(folder, ["run", "s"])).studies[0].warnings).toEqual([
      'The regime changed between the stages "main" and "again", so they did not test the same system: index from "v1" to "v2".',
    ]);
  });
});
