import { expect } from "vitest";
import { contained, lab, longTest, scratch, start, write } from "../../lab.ts";
import { events, finished, json, numbered, protocol, registered, until } from "../../study.ts";
import { report, steady, upTo } from "./designs.ts";

contained(
  "repeats and clusters are no independent pairs, and a dominant cluster and a dead class are seen",
  async () => {
    // Cases 1 to 8 are one repository, and 9 to 13 one each; all gain. Cases 14 to 23 never succeed.
    const labels = (n) => ({ repo: n <= 8 ? "big" : `r${Math.min(n, 14)}`, kind: n <= 13 ? "easy" : "hard" });
    const { folder, findings, comparisons } = await finished(
      protocol(
        "[ $V = new -a $n -le 13 -o $n -gt 100 ] && [ $V = new -o $n = 101 ] && echo yes $LAB_SEED || echo no $LAB_SEED",
        {
          outcomes: { ok: { when: { output: { contains: "yes" } } } },
          stages: [
            { cases: "cases.csv", repeats: 2, cluster: "repo", subgroups: "kind" },
            { id: "again", role: "replication", cases: "few.csv", repeats: 3 },
          ],
        },
      ),
      { "cases.csv": numbered(23, labels), "few.csv": numbered(5, (n) => ({ repo: `r${n}` }), 101) },
    );
    const [main, again] = findings.stages;
    expect(comparisons[0]).toMatchObject({ pairs: 46, clusters: 7, gained: 26, lost: 0, verdict: "helps" });
    // Six clusters gain everything and one ties, which is McNemar's test of six gains.
    expect(comparisons[0]).toMatchObject({ effect: 6 / 7, p: 1 / 64, units: { better: 6, worse: 0 } });
    expect(main.dominant).toMatchObject([{ cluster: "r14", of: "pairs", without: { pairs: 26, gained: 26 } }]);
    expect(main.dominant[0].share).toBeCloseTo(20 / 46, 9);
    expect(main.subgroups[1]).toMatchObject({ value: "hard", pairs: 20, means: { baseline: 0, arm: 0 } });
    // Twelve gains and no loss would pass as independent pairs, but they are four cases.
    expect(again.comparisons[0]).toMatchObject({ gained: 12, clusters: 5, p: 1 / 16, verdict: "inconclusive" });
    expect(findings.verdict).toBe("inconclusive");
    await expect(steady(report(folder))).toMatchFileSnapshot("findings/clusters.md");

    const { trials } = await json(folder, ["trials", "s"]);
    const seeds = (arm) =>
      Object.fromEntries(
        trials
          .filter((each) => each.arm === arm)
          .map((each) => [`${each.case}/${each.repeat}`, each.output.split(" ")[1]]),
      );
    expect(seeds("new")).toEqual(seeds("baseline"));
    expect(new Set(Object.values(seeds("new"))).size).toBe(46 + 15);
  },
);

longTest(
  "a sequence keeps its folder and home, starts again after a kill, and shows nothing until decided",
  async () => {
    const gate = scratch();
    // Every third case is of one user, and the file lists them downwards. The new arm waits in the middle of one.
    const rows = upTo(18).map((n) => `${19 - n},${19 - n},u${n % 6}`);
    const script = `[ $V = new -a $n = 9 ] && until [ -e gate/open ]; do sleep 0.05; done
    printf "$V$n " >> here; printf "$V$n " >> ~/there; cmp -s here ~/there && cat here`;
    const folder = await registered(
      protocol(script, {
        baseline: { mounts: { gate } },
        outcomes: { recalls: { when: { output: { matches: "new\\d+ new" } } } },
        stages: [{ cases: "cases.csv", sequence: "user" }],
      }),
      { "cases.csv": `id,input,user\n${rows.join("\n")}\n` },
    );
    const runner = start(folder, ["run", "s", "--jobs", "2"]);
    await until(() => events(folder, "trial-graded").some((each) => each.arm === "new" && each.case === "15"));
    runner.child.kill("SIGKILL");
    await runner.done;

    const early = await json(folder, ["findings", "s"]);
    expect(early).toMatchObject({ verdict: null, stages: [{ comparisons: [], subgroups: [], passed: [] }] });
    const hidden = await json(folder, ["trials", "s"]);
    expect(hidden).toMatchObject({ withheld: "main", disagreements: [] });
    expect(hidden.trials.length).toBeGreaterThan(0);
    for (const { outcomes, output, output_file, seconds } of hidden.trials)
      expect([outcomes, output, output_file, seconds]).toEqual([{}, null, null, null]);
    expect((await lab(folder, ["trials", "s", "--csv"])).stdout).not.toMatch(/new\d/);

    write(gate, { open: "" });
    await json(folder, ["run", "s"]);
    const { trials } = await json(folder, ["trials", "s"]);
    expect(trials).toHaveLength(36);
    for (const { arm, case: id, output } of trials) {
      const before = [12, 6, 0].map((step) => Number(id) + step).filter((n) => n <= 18);
      expect(output).toBe(before.map((n) => `${arm === "new" ? "new" : "old"}${n} `).join(""));
    }
    expect(trials.find((each) => each.arm === "new" && each.case === "15").attempts).toBe(2);
    expect(events(folder, "stage-decided")[0].comparisons).toMatchObject([
      { pairs: 18, clusters: 6, gained: 12, p: expect.closeTo(0.6 ** 6, 12), verdict: "helps" },
    ]);
    await json(folder, ["verify", "s"]);
  },
);
