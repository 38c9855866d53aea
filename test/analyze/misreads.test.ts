import { describe, expect, test } from "vitest";
import { analysisText } from "../../reports/analysis.ts";
import { analysed, counts, first, range, refusal } from "./results.ts";

const csv = (header, length, row) => ({ r: [header, ...range(length, row)].join("\n") });
const notes = async (...given) => (await analysed(...given)).notes.join("\n");

describe("errors beside the scores", () => {
  test.each([
    ["error", "baseline: HTTP 429", ""],
    ["baseline_error", "timeout", "-"],
    ["status", "error", "ok"],
  ])("a wide table's %s column is refused until the arm's cell says it", async (name, bad, good) => {
    const wide = (cell) =>
      csv(`case,baseline,new,${name}`, 20, (at) => (at < 8 ? `q${at},${cell},1,${bad}` : `q${at},1,1,${good}`));
    expect(await refusal(wide("0"))).toMatchObject({ code: "unclear-error", at: { line: 2 } });
    expect((await refusal(wide(""))).code).toBe("unclear-error");
    expect((await refusal(wide("0"), { pass: ["baseline", "new"] })).code).toBe("unclear-error");
    expect(await first(wide("error"))).toMatchObject({ reason: "baseline-crashed", errors: { baseline: 8, arm: 0 } });
  });

  test("a long table's status is read, and another such column is remarked on", async () => {
    const long = (name) => csv(`case,arm,pass,${name}`, 8, (at) => `${at},baseline,0,error\n${at},new,1,ok`);
    expect(await first(long("status"))).toMatchObject({ reason: "baseline-crashed", errors: { baseline: 8, arm: 0 } });
    expect(await notes(long("state"))).toContain('"state" reports an error in 8 rows');
  });

  test("status may be the score", async () => {
    expect(counts(await first({ a: "case,status\nx,fail", b: "case,status\nx,pass" }))).toEqual([1, 1, 0]);
  });
});

describe("what a case is", () => {
  const threeUnits = { pairs: 30, clusters: 3, p: 0.125, verdict: "inconclusive" };
  const wide = (name) => csv(`${name},baseline,new`, 30, (at) => `q${at % 3},0,1`);
  const long = (name) => csv(`id,${name},arm,pass`, 30, (at) => `${at},q${at % 3},baseline,0\n${at},q${at % 3},new,1`);

  test.each(["task", "Question ID", "instance_id"])("%s names the case", async (name) => {
    expect(await first(wide(name))).toMatchObject(threeUnits);
  });

  test("an unknown name is refused towards --case, and rows taken as cases are remarked on", async () => {
    expect((await refusal(wide("puzzle"))).hint).toContain("--case");
    expect(await first(wide("puzzle"), { case: "puzzle" })).toMatchObject(threeUnits);
    const analysis = await analysed(wide("puzzle"), { pass: ["baseline", "new"] });
    expect(analysisText(analysis, String)).toMatch(/inconclusive.*\n.*--cluster 'puzzle'.*takes each row for/);
  });

  test("a task that groups the ids is their cluster, and another column is only named", async () => {
    expect(await analysed(long("task"))).toMatchObject({ cluster: "task", comparisons: [threeUnits] });
    expect(await first(csv("id,task,baseline,new", 30, (at) => `${at},${at % 3},0,1`))).toMatchObject(threeUnits);
    expect(await first(long("task"), { case: "id" })).toMatchObject({ verdict: "helps" });
    expect((await first(long("repo"))).groups).toEqual([{ column: "repo", count: 3, differ: false }]);
    expect((await first(long("repo"), { cluster: "repo" })).groups).toBeUndefined();
  });

  test("of two names for a case, neither is guessed", async () => {
    expect((await refusal({ r: "task_id,sample_id,baseline,new\na,0,0,1" })).hint).toContain("--case");
  });
});

describe("totals", () => {
  const { r } = csv("case,baseline,new", 20, (at) => `q${at},${+(at < 8)},${+(at < 12)}`);

  test.each(["Total,8,12", "TOTAL:,1,1\nz,0,1", "Mean,0.4,0.6\nz,0,1", "Gesamt,8,12", "Quote,40,60"])(
    "%j is never a case",
    async (row) => {
      for (const request of [{}, { passAt: 1 }, { passAt: 1, pass: ["baseline", "new"] }]) {
        expect(await refusal({ r: `${r}\n${row}` }, request)).toMatchObject({ code: "totals-row", at: { line: 22 } });
      }
    },
  );

  test("nor is a total with no name, but a case may be called sum", async () => {
    expect((await refusal({ r: "baseline,new\n0,1\n1,1\n0,1\n1,0\n2,3" }, { passAt: 1 })).code).toBe("totals-row");
    expect((await first({ r: `${r}\nsum,0,1\nz,0,1` })).pairs).toBe(22);
  });
});

describe("which columns are arms", () => {
  const table = (name, cell) => csv(`case,baseline,new,${name}`, 12, (at) => `q${at},${+(at < 2)},1,${cell(at)}`);

  test.each([120, 0.61])("a latency of about %f is refused, and --pass leaves it out", async (latency) => {
    const files = table("latency", (at) => latency + at / 100);
    expect((await refusal(files, { passAt: 0.5 })).code).toBe("scales-differ");
    const { comparisons } = await analysed(files, { passAt: 0.5, pass: ["baseline", "new"] });
    expect(comparisons).toMatchObject([{ arm: "new", alpha: 0.05, gained: 10 }]);
  });

  test.each(["is_hard", "retried"])("a label of 0 and 1 such as %s is no arm", async (name) => {
    expect((await refusal(table(name, (at) => at % 2))).code).toBe("unclear-score");
  });
});
