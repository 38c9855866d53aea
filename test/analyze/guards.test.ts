import { describe, expect, test } from "vitest";
import { groupsDiffer } from "../../analyze/heterogeneity.ts";
import { seeded } from "../../stats/random.ts";
import { long } from "../lab.ts";
import { command, csv } from "./command.ts";
import { analysed, first, long as longTable, range, refusal } from "./results.ts";

const withheld = (reason, verdict) => ({ verdict: "inconclusive", reason, withheld: { verdict } });

long("copies of one input are one unit", () => {
  const inputOf = (at) => (at >= 12 ? `other ${at}` : at % 2 ? "Reset my password" : " reset  MY password");

  test("in a table, whatever else names the cases", async () => {
    const lab = command({
      r: csv("id,input,baseline,new", 15, (at) => `${at},${inputOf(at)},${+(at >= 12)},${+(at < 12)}`),
    });
    for (const flags of ["", " --case id", " --cluster id", " --cluster none"]) {
      const found = await lab.first(`r${flags}`);
      expect(found).toMatchObject({ pairs: 15, gained: 12, lost: 3, clusters: 4, verdict: "inconclusive" });
    }
    expect(await lab.text("r")).toContain("11 cases are copies");
  });

  test("in another tool's log", async () => {
    const log = (model, passes) =>
      JSON.stringify({
        version: 2,
        status: "success",
        eval: { task: "t", model },
        samples: range(15, (id) => ({ id, input: inputOf(id), scores: { match: { value: passes(id) ? "C" : "I" } } })),
      });
    const lab = command({ a: log("a", (id) => id >= 12), b: log("b", (id) => id < 12) });
    expect(await lab.first("a b")).toMatchObject({ clusters: 4, verdict: "inconclusive" });
  });

  test("and a column that may be the input is not passed over", async () => {
    const lab = command({ r: csv("id,prompt,baseline,new", 30, (at) => `${at},text ${at % 3},0,1`) });
    expect(await lab.first("r")).toMatchObject(withheld("groups-differ", "helps"));
    const { reason } = await first({ r: csv("id,text,baseline,new", 12, (at) => `${at},the same,0,1`) });
    expect(reason).toBe("groups-differ");
  });
});

describe("the order of files", () => {
  const one = (mark) => csv("case,pass", 8, (at) => `${at},${mark}`);

  long("as a shell sorts them", () => {
    test("can't reverse the verdict", async () => {
      const lab = command({ "d/after.csv": one(0), "d/before.csv": one(1) });
      expect(await lab.refusal("d/after.csv d/before.csv")).toMatchObject({ code: "unclear-baseline" });
      expect((await lab.first("d/after.csv d/before.csv --baseline before")).verdict).toBe("harms");
      expect((await lab.first("d/before.csv d/after.csv")).verdict).toBe("harms");
    });
  });

  test.each([
    ["old.csv", "new.csv"],
    ["main/r.csv", "branch/r.csv"],
    ["prod.csv", "gpt.csv"],
    ["run-9.csv", "run-10.csv"],
    ["withoutNotes.csv", "withNotes.csv"],
    ["zeroshot.csv", "candidate.csv"],
  ])("%s comes before %s", async (a, b) => {
    const files = { [a]: one(0), [b]: one(1) };
    expect((await first(files, {}, [a, b])).gained).toBe(8);
    expect((await refusal(files, {}, [b, a])).code).toBe("unclear-baseline");
  });
});

long("missing trials", () => {
  test("an arm that lacks 40 of 60 cases does not pass, unless those 20 are the ones asked for", async () => {
    const lab = command({
      a: csv("case,pass", 60, (at) => `q${at},${+(at >= 10)}`),
      b: csv("case,pass", 20, (at) => `q${at},1`),
      few: range(20, (at) => `q${at}\n`).join(""),
    });
    expect(await lab.first("a b")).toMatchObject(withheld("missing-trials", "helps"));
    expect(await lab.text("a b")).toMatch(/^b against a: inconclusive \(missing-trials\).*\n.*--case-list/);
    expect(await lab.text("a b --case-list few")).toMatch(/: helps .*\n.*covers only the case list/);
  });

  const report = (tests) => `<testsuite>${tests.join("")}</testsuite>`;
  const passing = (at, body = "") =>
    `<testcase classname="tests.test_m${Math.floor(at / 20)}" name="t${at}">${body}</testcase>`;
  const main = report(range(100, passing));
  const gate = "main.xml branch.xml --margin 0.05 --at-ceiling pass";

  test("nor does a branch that skips 20 tests; but it may add tests", async () => {
    const skipping = report(range(100, (at) => passing(at, at < 20 ? "<skipped/>" : "")));
    expect(await command({ "main.xml": main, "branch.xml": skipping }).first(gate)).toMatchObject(
      withheld("missing-trials", "no-harm"),
    );
    const adding = command({ "main.xml": main, "branch.xml": report(range(130, passing)) });
    expect((await adding.first(gate)).verdict).toBe("no-harm");
  });

  test("a module that pytest can't collect is an error of each of its tests", async () => {
    const broken = '<testcase classname="" name="tests.test_m4"><error message="collection failure"/></testcase>';
    const lab = command({ "main.xml": main, "branch.xml": report([...range(80, passing), broken]) });
    expect(await lab.first(gate)).toMatchObject({
      verdict: "harms",
      pairs: 100,
      lost: 20,
      errors: { arm: 20 },
      unmatched: { baseline: 0, arm: 0 },
    });
    const reversed = await lab.first("main.xml branch.xml --baseline branch");
    expect(reversed).toMatchObject({ verdict: "inconclusive", reason: "baseline-crashed" });
  });
});

describe("what counts as missing", () => {
  test("not the repeats that one arm never makes, but those that it has lost", async () => {
    const rows = (arm, repeats) =>
      range(12, (at) => range(repeats(at), (n) => `${at},${arm},${n},${+(arm === "new" || at > 5)}\n`));
    const table = (repeats) => ({
      r: `case,arm,repeat,pass\n${[rows("baseline", () => 5), rows("new", repeats)].flat(2).join("")}`,
    });
    expect((await first(table(() => 1))).verdict).toBe("helps");
    expect(await first(table((at) => (at > 5 ? 1 : 5)))).toMatchObject(withheld("missing-trials", "helps"));
  });

  test("listed cases that neither arm has", async () => {
    const caseList = new Set(range(20, (at) => `c${at}`));
    const files = { r: longTable({ baseline: "000000", new: "111111" }) };
    expect(await first(files, { caseList })).toMatchObject(withheld("missing-trials", "helps"));
  });

  test("cases that were changed, with --case or without", async () => {
    const files = {
      a: csv("case,input,pass", 14, (at) => `${at},q${at},${+(at >= 6)}`),
      b: csv("case,input,pass", 14, (at) => `${at},${at >= 9 ? "easier " : ""}q${at},1`),
    };
    for (const request of [{}, { case: "case" }]) {
      expect(await first(files, request)).toMatchObject(withheld("missing-trials", "helps"));
    }
  });

  test("but not cases whose spacing differs", async () => {
    const run = (space) => csv("case,input,pass", 3, (at) => `${at},q${space}${at},1`);
    expect(await first({ a: run(" "), b: run("\u00a0") })).toMatchObject({ pairs: 3, changed: { count: 0 } });
  });

  test("ids that name other questions in the two arms", async () => {
    const run = (start, mark) => csv("id,question,pass", 8, (at) => `${at},q${start + at},${mark}`);
    expect((await refusal({ a: run(0, 0), b: run(8, 1) })).code).toBe("cases-differ");
  });
});

describe("errors", () => {
  test("dropping them gives no pass to an arm that had most of them", async () => {
    const files = { r: longTable({ baseline: "000000111111", new: "111111eeeeee" }) };
    expect(await first(files, { dropErrors: true })).toMatchObject(withheld("dropped-errors", "helps"));
    expect((await first(files)).errors_otherwise).toMatchObject(withheld("dropped-errors", "helps"));
  });

  test("a column that may report them must be named or waived", async () => {
    const files = { r: csv("case,arm,pass,exception", 8, (at) => `${at},baseline,0,HTTP 429\n${at},new,1,`) };
    expect(await first(files)).toMatchObject(withheld("unread-errors", "helps"));
    expect((await first(files, { error: "exception" })).reason).toBe("baseline-crashed");
    expect((await first(files, { error: "none" })).verdict).toBe("helps");
  });

  test("a JUnit folder's reports are repeats, and a copy of a report is refused", async () => {
    const report = (failing, time) =>
      `<testsuite timestamp="2030-01-0${time}">${range(12, (at) => `<testcase classname="k" name="t${at}">${failing(at) ? "<failure/>" : ""}</testcase>`).join("")}</testsuite>`;
    const flaky = (n) => report((at) => at % 3 === n, n + 1);
    const files = {
      "a/1.xml": flaky(0),
      "a/2.xml": flaky(1),
      "a/3.xml": flaky(2),
      "b/1.xml": report((at) => at % 3 === 0, 4),
    };
    expect(await first(files, {}, ["a", "b"])).toMatchObject({ gained: 0, lost: 0 });
    expect((await refusal({ a: flaky(0), b: flaky(0) })).code).toBe("same-run");
  });
});

long("groups that were not named", () => {
  const table = (name, groupOf) => ({
    r: csv(
      `case,${name},baseline,new`,
      60,
      (at) => `q${at},g${groupOf(at)},${+(at >= 12 && at % 2)},${+(at < 12 || at % 2)}`,
    ),
  });

  test("where all 12 gains are in one repo of four, the user must choose", async () => {
    const lab = command(table("repo", (at) => Math.floor(at / 15)));
    expect(await lab.first("r")).toMatchObject(withheld("groups-differ", "helps"));
    expect(await lab.text("r")).toMatch(/--cluster 'repo' .* --cluster none/);
    expect(await lab.first("r --cluster repo")).toMatchObject({ verdict: "inconclusive", clusters: 4 });
    expect((await lab.first("r --cluster none")).verdict).toBe("helps");
    expect((await command(table("repo", (at) => +(at < 30))).first("r")).reason).toBe("groups-differ");
  });

  test("gains that are spread evenly pass, and so do those of one kind of case, each with its claim narrowed", async () => {
    expect(await command(table("repo", (at) => at % 4)).text("r")).toMatch(
      /: helps .*\n.*share a "repo" as independent/,
    );
    expect(await command(table("kind", (at) => +(at < 30))).text("r")).toMatch(
      /: helps .*\n.*only for this mix of cases/,
    );
  });
});

test("groups that don't differ are said to at most 5% of the time, with rare gains and uneven groups", () => {
  const random = seeded("no difference");
  const groups = Int32Array.from(range(80, (at) => (at < 50 ? 0 : at < 70 ? 1 : at - 68)));
  const draw = () => Float64Array.from(range(80, () => (random() < 0.08 ? 1 : random() < 0.03 ? -1 : 0)));
  const found = range(1000, () => groupsDiffer(draw(), groups, 0.05)).filter(Boolean).length;
  expect(found).toBeGreaterThan(10);
  expect(found).toBeLessThan(65);
});

test("and as often in a large table, where one group that stands out is found", () => {
  const random = seeded("large");
  const groups = Int32Array.from(range(3000, (at) => at % 7));
  const draw = (extra) =>
    Float64Array.from(groups, (group) => (random() < 0.3 + (group ? 0 : extra) ? 1 : -(random() < 0.2)));
  const found = range(400, () => groupsDiffer(draw(0), groups, 0.05)).filter(Boolean).length;
  expect(found).toBeGreaterThan(8);
  expect(found).toBeLessThan(32);
  expect(groupsDiffer(draw(0.2), groups, 0.05)).toBe(true);
  expect(groupsDiffer(new Float64Array(3000).fill(0.1), groups, 0.05)).toBe(false);
});

test("a verdict on files that are the same says so", async () => {
  const run = csv("case,pass", 60, (at) => `${at},${at % 2}`);
  const rule = { rule: "no-harm", margin: "0.1", by: "bound", at_ceiling: "inconclusive" };
  const { comparisons } = await analysed({ a: run, b: run }, { rule });
  expect(comparisons).toMatchObject([{ verdict: "no-harm", scope: [expect.stringContaining("byte for byte")] }]);
});
