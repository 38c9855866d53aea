import { expect, test } from "vitest";
import { lab, long } from "../lab.ts";
import { json, protocol, registered } from "../study.ts";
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
  });

  test("a pass after a refinement is tuned, and a lowered threshold is no refinement", async () => {
    const folder = await registered(detector(2));
    await json(folder, ["run", "s"]);
    expect((await amend(folder, detector(4, 0.5), ["--dry-run"])).kind).toBe("post-hoc");
    await amend(folder, detector(7));
    const findings = await rerun(folder);
    expect(findings).toMatchObject({ verdict: "meets", tuned: true, post_hoc: false });
    expect(findings.answer).toContain("tuned on the cases");
    expect(runs(folder)).toBe(16);
  });
});
