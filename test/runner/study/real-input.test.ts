import { spawnSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { expect, test } from "vitest";
import { root, scratch, start } from "../../lab.ts";
import { events, json, until } from "../../study.ts";

const shared = process.env.LAB_TEST_SHARED;

test.skipIf(!shared)(
  "two classifiers on real messages give the same comparisons, killed or not (needs LAB_TEST_SHARED)",
  { timeout: 600_000 },
  async () => {
    const rows = Papa.parse(readFileSync(join(shared, "data/banking77/cases.csv"), "utf8").trim(), {
      header: true,
    }).data;
    const halves = [0, 1].map((half) => rows.filter((_, at) => at % 4 === half));
    const [unbroken, killed] = [1, 2].map(() =>
      scratch({ "lab.yaml": "", "test.csv": Papa.unparse(halves[0]), "held-out.csv": Papa.unparse(halves[1]) }),
    );
    for (const folder of [unbroken, killed]) {
      cpSync(join(root, "examples/intents"), folder, { recursive: true });
      await json(folder, ["register", "intents.yaml"]);
    }
    // In the first stage, at its end, and in the second.
    for (const trials of [1, 200, 492, 700]) {
      const runner = start(killed, ["run"]);
      await until(() => events(killed, "trial-graded", "intents").length >= trials);
      runner.child.kill("SIGKILL");
      expect((await runner.done).signal).toBe("SIGKILL");
    }

    const found = [];
    for (const folder of [unbroken, killed]) {
      await json(folder, ["run"]);
      await json(folder, ["verify"]);
      found.push((await json(folder, ["findings", "intents"])).stages);
    }
    expect(found[0].map(({ conditions }) => conditions.sandbox)).toEqual(["bubblewrap", "bubblewrap"]);
    expect(found[1].map(({ comparisons }) => comparisons)).toEqual(found[0].map(({ comparisons }) => comparisons));

    const isRight = (script, { input, label }) =>
      spawnSync("awk", ["-f", join(unbroken, script)], { input, encoding: "utf8" }).stdout.trim() === label;
    const nets = halves[1].map((row) => isRight("most-cues.awk", row) - isRight("first-keyword.awk", row));
    const count = (net) => nets.filter((each) => each === net).length;
    expect(found[0][1].comparisons).toMatchObject([{ pairs: 246, gained: count(1), lost: count(-1) }]);
  },
);
