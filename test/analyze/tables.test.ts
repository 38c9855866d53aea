import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { analysed, counts, first, long, range, refusal } from "./results.ts";

const table = (text, request) => first({ "r.csv": text }, request);
const refused = (text, request) => refusal({ "r.csv": text }, request);

describe("layouts", () => {
  test("every layout of the same results, in any order, gives their counts", async () => {
    const cases = fc.array(fc.tuple(fc.boolean(), fc.boolean(), fc.nat()), { minLength: 2, maxLength: 12 });
    const property = fc.asyncProperty(cases, async (rows) => {
      const truth = [rows.length, rows.filter(([a, b]) => !a && b).length, rows.filter(([a, b]) => a && !b).length];
      const objects = rows
        .flatMap(([a, b, order], at) => [
          [order % 7, { case: at, arm: "baseline", pass: a }],
          [order % 5, { case: at, arm: "new", pass: b }],
        ])
        .sort(([a], [b]) => a - b)
        .map(([, row]) => row);
      const lines = (header, each) => [header, ...rows.map(each)].join("\n");
      for (const files of [
        { r: ["case,arm,pass", ...objects.map((row) => Object.values(row).join(","))].join("\r\n") },
        { r: JSON.stringify(objects, null, 1) },
        { r: objects.map((row) => JSON.stringify(row)).join("\n") },
        { r: lines("new\tID\tBaseline", ([a, b], at) => `${+b}\t${at}\t${+a}`) },
        { r: lines("control;new", ([a, b]) => `${+a};${+b}`) },
        { a: lines("case,pass", ([a], at) => `${at},${a}`), b: lines(",case,pass", ([, b], at) => `${at},${at},${b}`) },
      ]) {
        expect(counts(await first(files))).toEqual(truth);
      }
    });
    await fc.assert(property, { seed: 6, numRuns: 8 });
  });

  test("pass words in any letter case, under a title and a byte-order mark", async () => {
    const text =
      "\ufeffNightly run\n\ncase,baseline,new\na,FAIL,Pass\nb,No,YES\nc,False,TRUE\nd,0.0,1.0\ne, passed ,failed";
    expect(counts(await table(text))).toEqual([5, 4, 1]);
  });

  test("flags name other columns", async () => {
    const text = "q,model,ok,repo\n1,a,0,x\n1,b,1,x\n2,a,0,x\n2,b,1,x";
    const found = await table(text, { case: "Q", arm: "model", pass: ["ok"], cluster: "repo", baseline: "a" });
    expect(found).toMatchObject({ outcome: "ok", gained: 2, clusters: 1 });
    expect((await refused(text)).message).toContain("q, model, ok, repo");
    expect((await refused(text, { case: "q", arm: "modle" })).code).toBe("no-column");
  });

  test("a wide table's labels are named, and a column of other numbers is not guessed at", async () => {
    const { comparisons, notes } = await analysed({ r: "case,kind,baseline,new\na,p,0,1\nb,q,1,\nc,q,1,1" });
    expect(comparisons).toMatchObject([{ pairs: 2, unmatched: { baseline: 1, arm: 0, cases: ["b"] } }]);
    expect(notes.join()).toContain('"kind"');
    const text = "case,retries,baseline,new\na,1,0,1\nb,3,1,1";
    expect(await refused(text)).toMatchObject({ code: "partial-score", at: { line: 3 } });
    expect(counts(await table(text, { pass: ["baseline", "new"] }))).toEqual([2, 1, 0]);
  });

  test("an arm of partial scores is not taken for a label", async () => {
    const text = "case,baseline,a,b\nx,0,1,0.7\ny,0,1,0.4";
    expect((await refused(text)).code).toBe("partial-score");
  });

  test("an accent is the same however it is encoded", async () => {
    expect((await table("case,arm,pass\n\u00e9,baseline,0\ne\u0301,new,1")).gained).toBe(1);
  });

  test("partial scores need --pass-at", async () => {
    const text = 'case,baseline,new\na,0.49,"0,5"\nb,1,0';
    expect(await refused(text)).toMatchObject({ code: "partial-score", at: { line: 2 } });
    expect(counts(await table(text, { passAt: 0.5 }))).toEqual([2, 1, 1]);
    expect(counts(await table(text, { passAt: 0 }))).toEqual([2, 0, 0]);
  });

  test.each([
    ["unknown-score", 3, "case,arm,pass\na,baseline,1\na,new,maybe"],
    ["empty-cell", 2, "case,arm,pass\n,baseline,1"],
    ["empty-cell", 2, "case,arm,pass\na,,1"],
    ["bad-row", 2, "case,arm,pass\na,baseline,1,0"],
    ["bad-row", 2, "case,arm,pass\na,baseline"],
    ["bad-quote", 2, 'case,arm,pass\n"a,baseline,1'],
    ["repeated-column", 1, "case,arm,pass,Pass\na,b,1,0"],
    ["no-header", 1, ""],
    ["no-trials", undefined, "case,arm,pass\n"],
    ["one-arm", undefined, "case,arm,pass\na,baseline,1"],
    ["bad-json", 2, '{"case":1,"arm":"a","pass":1}\n{"case":1,"ar'],
    ["bad-row", undefined, '[{"case":12345678901234567890,"arm":"a","pass":1}]'],
    ["bad-json", 1, '```json\n{"case":1,"arm":"a","pass":1}\n```'],
    ["unknown-format", undefined, '{"name":"x"}'],
    ["not-utf8", 2, Buffer.from("case,arm,pass\n\xe9,a,1", "latin1")],
  ])("%s on line %s", async (code, line, text) => {
    const problem = await refused(text);
    expect([problem.code, problem.at.line]).toEqual([code, line]);
  });
});

describe("repeats", () => {
  test("3 cases with 10 repeats, all gained, are 3 units", async () => {
    const rows = range(30, (at) => `${at % 3},baseline,0\n${at % 3},new,1\n`).join("");
    const { comparisons } = await analysed({ r: `case,arm,pass\n${rows}` });
    expect(comparisons).toMatchObject([{ pairs: 30, clusters: 3, p: 0.125, verdict: "inconclusive", repeats: 10 }]);
  });

  test("a table pasted twice gives no more evidence", async () => {
    const once = long({ baseline: "00001", new: "11111" });
    expect((await table(once + once)).p).toBe((await table(once)).p);
  });

  test("labels pair repeats, and a surplus is unmatched", async () => {
    const text = "case,arm,epoch,pass\na,baseline,2,0\na,new,1,0\na,new,2,1\na,new,3,0";
    expect(await table(text)).toMatchObject({ pairs: 1, gained: 1, unmatched: { baseline: 0, arm: 2 } });
    expect(await refused(`${text}\na,new,2,1`)).toMatchObject({ code: "repeated-trial", at: { line: 6 } });
  });

  test("unlabelled rows that disagree are not chosen among", async () => {
    const text = "case,arm,pass\na,baseline,0\na,new,1\na,new,";
    expect((await refused(`${text}0`)).code).toBe("unequal-repeats");
    expect(await table(`${text}1`)).toMatchObject({ pairs: 1, unmatched: { arm: 1 } });
  });

  test.each(["y", ""])("a case has one cluster, not x and %j", async (other) => {
    const text = `case,arm,pass,repo\na,baseline,0,x\na,new,1,${other}`;
    expect(await refused(text, { cluster: "repo" })).toMatchObject({ code: "bad-cluster", at: { line: 3 } });
  });
});

describe("arms", () => {
  const one = (marks) => `case,pass\n${[...marks].map((mark, at) => `${at},${mark}`).join("\n")}`;

  test("the baseline is the one named, the first file, or the one called so", async () => {
    expect((await refused(long({ a: "0", b: "1" }))).code).toBe("unclear-baseline");
    expect((await refused(long({ baseline: "0", control: "1" }))).code).toBe("unclear-baseline");
    expect((await refused(long({ a: "0", b: "1" }), { baseline: "c" })).message).toContain('"a", "b"');
    expect((await table(long({ a: "0", b: "1" }), { baseline: "b" })).lost).toBe(1);
    const files = { "new.csv": one("1"), "baseline.csv": one("0") };
    expect((await refusal(files)).code).toBe("unclear-baseline");
    expect((await first(files, { baseline: "baseline" })).gained).toBe(1);
  });

  test("files of one name are told apart by their folders, even if their arms have one name", async () => {
    const found = await first({ "x/r.csv": long({ m: "0" }), "y/r.csv": long({ m: "1" }) });
    expect(found).toMatchObject({ against: "x", arm: "y", gained: 1 });
  });

  test("several arms divide alpha", async () => {
    const arms = { baseline: "000001", a: "111111" };
    expect((await table(long(arms))).verdict).toBe("helps");
    expect(await table(long({ ...arms, b: "000001" }))).toMatchObject({ alpha: 0.025, verdict: "inconclusive" });
  });

  test("an arm may be split over tables, which must not overlap", async () => {
    const part = long({ baseline: "00", new: "11" });
    expect((await first({ a: part, b: long({ baseline: "  0", new: "  1" }) })).gained).toBe(3);
    expect((await refusal({ a: part, b: part })).code).toBe("repeated-trial");
  });

  test("the same file twice is refused, and an equal one remarked on", async () => {
    expect((await refusal({ a: one("01") }, {}, ["a", "a"])).code).toBe("same-run");
    expect((await first({ a: one("01"), b: one("01") })).scope.join()).toContain("byte for byte");
  });

  test("arms that differ in letter case, or share no case, are refused", async () => {
    expect((await refused(long({ baseline: "00", new: "1", New: " 1" }))).code).toBe("unclear-arms");
    expect((await refused(long({ baseline: "0", new: " 1" }))).code).toBe("no-shared-cases");
  });

  test("a case whose input differs is left out and counted", async () => {
    const inputs = (texts) => `case,input,pass\n${[...texts].map((text, at) => `${at},${text},1`).join("\n")}`;
    expect(await first({ a: inputs("xyz"), b: inputs("xyq") })).toMatchObject({ pairs: 2, changed: { cases: ["2"] } });
    expect((await refusal({ a: inputs("xyz"), b: inputs("zxy") })).code).toBe("cases-differ");
    expect(await first({ a: inputs("xyz"), b: inputs("zxy") }, { case: "case" })).toMatchObject({
      pairs: 3,
      changed: { count: 3, paired: true },
    });
  });
});

describe("errors and missing trials", () => {
  test("an arm's errors are fails unless dropped, and the other verdict is given", async () => {
    const text = long({ baseline: "000000111", new: "111111eee" });
    const kept = { pairs: 9, lost: 3, verdict: "inconclusive" };
    const dropped = { pairs: 6, lost: 0, verdict: "helps" };
    expect(await table(text)).toMatchObject({ ...kept, errors: { baseline: 0, arm: 3 }, errors_otherwise: dropped });
    expect(await table(text, { dropErrors: true })).toMatchObject({ ...dropped, dropped: 3, errors_otherwise: kept });
  });

  test.each([
    ["the word", (at) => `${at},baseline,error,`],
    ["an empty cell", (at) => `${at},baseline,,`],
    ["an error column", (at) => `${at},baseline,0,HTTP 429`],
  ])("a baseline's errors, as %s, don't make an arm look good", async (_, row) => {
    const text = `case,arm,pass,error\n${range(10, (at) => `${row(at)}\n${at},new,1,false`).join("\n")}`;
    expect(await table(text)).toMatchObject({ reason: "baseline-crashed", errors: { baseline: 10, arm: 0 } });
    expect((await refused(text, { dropErrors: true })).code).toBe("no-pairs");
  });

  test("cases that an arm lacks are counted, and tried against the verdict", async () => {
    const found = await table(long({ baseline: "000000111", new: "111111" }));
    expect(found).toMatchObject({ pairs: 6, reason: "missing-trials", unmatched: { baseline: 3, arm: 0 } });
    expect(found.unmatched_otherwise).toMatchObject({ lost: 3, verdict: "inconclusive" });
  });

  test("600 gained and 500 lost have a finite p", async () => {
    const found = await table(`baseline,new\n${range(1100, (at) => (at < 600 ? "0,1" : "1,0")).join("\n")}`);
    expect(found.p).toBeCloseTo(0.0014, 4);
  });
});
