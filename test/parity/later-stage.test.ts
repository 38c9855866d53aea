import { expect, test } from "vitest";
import { long } from "../lab.ts";
import { events, json, labWith, numbered, protocol } from "../study.ts";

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
    const folder = labWith(draft, { "cases.csv": numbered(6), "more.csv": numbered(5, undefined, 7) });
    await json(folder, ["parity", "capture", "v1", "--env", "MODEL", "--probe", 'w=echo "w$W"'], 0, { MODEL: "large" });
    await json(folder, ["register", "study.yaml"]);
    await json(folder, ["run", "s"]);
    expect(events(folder, "stage-started").map(({ parity }) => parity)).toMatchObject([
      { ok: true, followed: [{ arm: { name: "idle" } }], allowed: [] },
      { ok: true, followed: [], allowed: [{ fact: "env.MODEL", production: "large", lab: "small" }] },
    ]);
  });
});
