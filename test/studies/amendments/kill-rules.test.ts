import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readFindings } from "../../../dist/index.js";
import { lab, long } from "../../lab.ts";
import { json, protocol, registered } from "../../study.ts";
import { amend, rerun, runs } from "./changes.ts";

/** It catches the first `caught` of eight cases. */
const detector = (caught, at_least = 0.8, more = {}) => ({
  ...protocol(`[ $n -le ${caught} ] && echo yes || echo no`, more),
  arms: undefined,
  stages: [{ cases: "cases.csv", decide: { ok: { rule: "threshold", at_least, by: "estimate" } } }],
});

long("kill rules", () => {
  test("a miss is not final, a second one kills, and no further try revives it", async () => {
    const folder = await registered(detector(2));
    const missed = await rerun(folder);
    expect(missed).toMatchObject({ verdict: "misses", refinements_left: 1 });
    expect(missed.answer).toContain("not final");
    expect((await json(folder, ["tick"])).studies).toEqual([]);

    expect(await amend(folder, detector(4))).toMatchObject({ kind: "refinement", outdated: { trials: 8 } });
    await json(folder, ["run", "s"]);
    const killed = await lab(folder, ["findings", "s", "--expect", "killed"]);
    expect([killed.status, killed.stdout]).toEqual([0, expect.stringContaining("the design that was tried")]);

    expect((await amend(folder, detector(8, 0.8, { refinements: 5 }))).kind).toBe("post-hoc");
    expect(await rerun(folder)).toMatchObject({ verdict: "killed", refinements_left: 0 });
    await json(folder, ["verify"]);

    const file = join(folder, "studies/s/record.jsonl");
    writeFileSync(file, readFileSync(file, "utf8").replace(/^.*"type":"amended"[\s\S]*/m, ""));
    const cut = { message: expect.stringContaining("with the verdict killed, which it lacks") };
    expect((await json(folder, ["status"])).studies).toMatchObject([{ state: "damaged", verdict: null, problem: cut }]);
    expect((await json(folder, ["findings", "s"], 1)).error).toMatchObject(cut);
  });

  test("a pass after a refinement is tuned, and a lowered threshold is no refinement", async () => {
    const folder = await registered(detector(2));
    await json(folder, ["run", "s"]);
    expect((await amend(folder, detector(4, 0.5), ["--dry-run"])).kind).toBe("post-hoc");
    await amend(folder, detector(2, 0.8, { title: "Retitled" }));
    expect((await amend(folder, detector(7))).kind).toBe("refinement");
    const findings = await rerun(folder);
    expect(findings).toMatchObject({ verdict: "meets", tuned: true });
    expect(findings.warnings).toEqual([
      expect.stringContaining("It changes no verdict."),
      expect.stringContaining('tuned on the cases of "main"'),
    ]);
    expect(runs(folder)).toBe(16);

    const renamed = detector(7);
    renamed.stages[0].id = "untouched";
    await amend(folder, renamed);
    expect(readFindings(folder, "s").answer).toContain("Before it was amended, its verdict was: meets.");
    expect(await rerun(folder)).toMatchObject({ verdict: "meets", tuned: true });
  });
});
