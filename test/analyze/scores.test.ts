import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { long } from "../lab.ts";
import { command, csv, jsonl } from "./command.ts";
import { analysed, counts, first, range, refusal } from "./results.ts";

long("what a column means is never guessed", () => {
  const runs = (header, row) => ({
    "before.csv": csv(header, 30, (at) => row(at, at < 2)),
    "after.csv": csv(header, 30, (at) => row(at, at < 20)),
  });

  test.each(["retried", "failed", "hallucinated"])("%s needs a name and a direction", async (name) => {
    const lab = command(runs(`id,${name}`, (at, isBad) => `q${at},${isBad}`));
    expect(await lab.refusal("before.csv after.csv")).toMatchObject({ code: "unclear-score" });
    expect(await lab.refusal(`before.csv after.csv --score ${name}`)).toMatchObject({ code: "usage" });
    const line = `before.csv after.csv --score ${name} --better lower`;
    expect(await lab.first(line)).toMatchObject({ verdict: "harms", outcome: name, scale: "binary", lost: 18 });
    expect(await lab.text(line)).toContain(`on ${name}`);
  });

  test("nor is one chosen of two", async () => {
    const lab = command(runs("id,grade,retried", (at, isBad) => `q${at},${isBad ? "incorrect" : "correct"},${+isBad}`));
    expect((await lab.refusal("before.csv after.csv")).message).toContain('"grade", "retried"');
    expect(await lab.first("before.csv after.csv --pass grade")).toMatchObject({ verdict: "harms", outcome: "grade" });
  });
});

describe("a score that was not named", () => {
  test("is read if its name or its words say that it is a pass, and the output names it", async () => {
    const files = (name, no, yes) => ({ a: `id,${name}\nx,${no}`, b: `id,${name}\nx,${yes}` });
    expect(await first(files("is_correct", 0, 1))).toMatchObject({ outcome: "is_correct", gained: 1 });
    expect(await first(files("result", "FAIL", "PASS"))).toMatchObject({ outcome: "result", gained: 1 });
    expect(await first(files("score", 0.2, 0.7), { passAt: 0.5 })).toMatchObject({ outcome: "score", gained: 1 });
    expect((await refusal(files("score", 0, 1))).code).toBe("unclear-score");
    expect((await refusal(files("retried", 0, 1), { passAt: 1 })).code).toBe("unclear-score");
    expect((await refusal(files("pass", 0, 1), { better: "lower" })).code).toBe("unclear-score");
  });

  test("is refused in a wide table, a nested field or a log too", async () => {
    const wide = { r: "id,toxic_old,toxic_new\nx,0,1" };
    expect((await refusal(wide, { baseline: "toxic_old" })).code).toBe("unclear-score");
    const nested = { r: jsonl(2, (id) => ({ id, a: { leaked: false }, b: { leaked: true } })) };
    expect((await refusal(nested, { baseline: "a" })).code).toBe("unclear-score");
    const log = (model, value) =>
      JSON.stringify({
        version: 2,
        status: "success",
        eval: { task: "t", model },
        samples: [{ id: 1, scores: { leaked: { value } }, total_time: 3 - value }],
      });
    const logs = { a: log("a", 0), b: log("b", 1) };
    expect((await refusal(logs)).code).toBe("unclear-score");
    expect(await first(logs, { better: "lower" })).toMatchObject({ outcome: "leaked", lost: 1 });
    expect(await first(logs, { pass: ["total_time"], better: "lower" })).toMatchObject({ effect: 1, gained: 1 });
  });

  test("two files may name their scores differently, but every name must be found", async () => {
    const files = { a: "id,x\n1,0", b: "id,y\n1,1" };
    expect((await first(files, { pass: ["x", "y"] })).gained).toBe(1);
    expect((await refusal(files, { pass: ["x", "y", "z"] })).code).toBe("no-column");
    expect((await refusal({ a: "id,acc\n1,0", b: "id,em\n1,1" })).code).toBe("scores-differ");
  });
});

long("numbers", () => {
  const cost = (at, arm) => (arm === "new" ? 0.5 : 1) * (1 + (at % 7) / 10);
  const costs = (extra = () => ({})) =>
    jsonl(120, (at) => {
      const arm = at % 2 ? "new" : "baseline";
      return { case: at >> 1, arm, usage: { cost: cost(at >> 1, arm) }, ...extra(at >> 1, arm) };
    });

  test("a nested cost is judged in the stated direction", async () => {
    const lab = command({ r: costs() });
    const mean = range(60, (at) => cost(at, "baseline")).reduce((sum, one) => sum + one) / 60;
    const found = await lab.first("r --score usage.cost --better lower");
    expect(found).toMatchObject({ verdict: "helps", scale: "numeric", outcome: "usage.cost", gained: 60, lost: 0 });
    expect(found.means.baseline).toBeCloseTo(mean, 10);
    expect(found.effect).toBeCloseTo(mean / 2, 10);
    expect((await lab.first("r --score cost --better higher")).verdict).toBe("harms");
    expect((await lab.first("r --score cost --better higher --margin 1.5")).verdict).toBe("no-harm");
  });

  test("a trial that broke off early saves nothing", async () => {
    const broken = (at, arm) => (arm === "new" && at < 48 ? { usage: { cost: 0.001 }, error: "crashed" } : {});
    const lab = command({ r: costs(broken) });
    for (const flags of ["", " --drop-errors"]) {
      const found = await lab.first(`r --score usage.cost --better lower${flags}`);
      expect(found.errors.arm).toBe(48);
      expect(found.verdict).not.toBe("helps");
    }
  });

  test("a range sets how far unseen cases could differ, and a score outside it is refused", async () => {
    const lab = command({ r: csv("case,baseline,new", 30, (at) => `q${at},${4 + (at % 2)},${7 + (at % 2)}`) });
    expect(await lab.first("r --better higher --range 0,10")).toMatchObject({ verdict: "helps", effect: 3 });
    expect(await lab.first("r --better higher --range -1000,1000")).toMatchObject({ verdict: "inconclusive" });
    expect(await lab.refusal("r --better higher --range 0,7")).toMatchObject({ code: "out-of-range", at: { line: 3 } });
    for (const flags of ["--range 0,10", "--better higher --range 10,0", "--better higher --pass-at 5"]) {
      expect((await lab.refusal(`r ${flags}`)).code).toBe("usage");
    }
  });
});

describe("cells that hold numbers", () => {
  const table = (cell) => ({ r: `case;baseline;new\na;2;${cell}\nb;3;3` });

  test.each([
    ["0,5", 0.5],
    ["$1.25", 1.25],
    ["1e-2", 0.01],
    [" -3 ", -3],
    ["1.200,5 €", 1200.5],
    ["1\u00a0200,5", 1200.5],
    ["1,075.625", 1075.625],
  ])("%j is %f", async (cell, value) => {
    expect((await first(table(cell), { better: "lower" })).means.arm).toBeCloseTo((value + 3) / 2, 12);
  });

  test.each(["85%", "1e999", "3 s", "failed"])("%j is refused", async (cell) => {
    expect(await refusal(table(cell), { better: "lower" })).toMatchObject({ code: "unknown-score", at: { line: 2 } });
  });
});

describe("a number such as 1,234", () => {
  const mean = async (rows) => (await first({ r: `case;baseline;new\n${rows}` }, { better: "lower" })).means.arm;

  test("is read as the table's other scores show", async () => {
    expect(await mean("a;2;1,234\nb;2,5;1,234")).toBe(1.234);
    expect(await mean("a;2;1,234\nb;2.5;1,234")).toBe(1234);
    expect(await mean("a;2;1.234\nb;2,5;1.234")).toBe(1234);
    expect(await mean("a;2;1.234\nb;0.125;1.234")).toBe(1.234);
  });

  test.each(["1,234", "1.234"])("%s is refused where they don't", async (cell) => {
    const problem = await refusal({ r: `case;baseline;new\na;987;${cell}` }, { better: "lower" });
    expect(problem).toMatchObject({ code: "ambiguous-number", at: { line: 2 } });
  });

  test("is read right or refused, as any country writes it", async () => {
    const amounts = fc.array(fc.tuple(fc.integer({ min: 2, max: 5e6 }), fc.constantFrom(1, 10, 1000)), {
      minLength: 1,
      maxLength: 3,
    });
    const locales = fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH");
    let read = 0;
    const property = fc.asyncProperty(amounts, locales, async (parts, locale) => {
      const values = parts.map(([digits, scale]) => digits / scale);
      const rows = values.map((value, at) => `c${at};2;${value.toLocaleString(locale)}`);
      const found = await mean(rows.join("\n")).catch((error) => error.problem.code);
      if (found === "ambiguous-number") return;
      read++;
      expect(found).toBeCloseTo(values.reduce((sum, value) => sum + value) / values.length, 5);
    });
    await fc.assert(property, { seed: 3, numRuns: 60 });
    expect(read).toBeGreaterThan(45);
  });

  test("and an arm whose numbers can't be read is not taken for a label", async () => {
    expect((await refusal({ r: "case,baseline,a,b\nx,3,2,85%" }, { better: "lower" })).code).toBe("unknown-score");
  });
});

describe("nested fields", () => {
  const rows = jsonl(20, (at) => ({
    question: `What is ${at} + 1?`,
    small: { right: at < 5, cost: 0.1, text: "x", error: null },
    large: { right: at > 1, cost: 0.4, text: "y", error: at === 0 ? "HTTP 500" : null },
  }));

  test("each object is an arm, with its own errors", async () => {
    const found = await command({ r: rows }).first("r --baseline small");
    expect(found).toMatchObject({ arm: "large", outcome: "right", gained: 15, lost: 2, errors: { arm: 1 } });
  });

  test("a field is named by its end, by its whole path or by its parent", async () => {
    const byEnd = await first({ r: rows }, { baseline: "small", pass: ["cost"], better: "lower" });
    expect(byEnd).toMatchObject({ outcome: "cost", lost: 20 });
    const whole = { baseline: "small.right", pass: ["small.right", "large.right"] };
    expect(counts(await first({ r: rows }, whole))).toEqual([20, 15, 2]);
    const r = jsonl(3, (at) => ({ meta: { key: at, repo: "x" }, judged: { control: 0, "gpt-4.1": 1 } }));
    const { comparisons } = await analysed({ r }, { case: "meta.key", cluster: "meta.repo", pass: ["judged"] });
    expect(comparisons).toMatchObject([{ arm: "gpt-4.1", outcome: "judged", gained: 3, clusters: 1 }]);
  });

  test("a table flattened by pandas reads the same, and a dot in an arm's name is no path", async () => {
    const flat = { r: "id,gpt-4.1.correct,gpt-5.1.correct\nx,False,True" };
    expect(await first(flat, { baseline: "gpt-4.1" })).toMatchObject({ arm: "gpt-5.1", outcome: "correct", gained: 1 });
    expect((await first({ r: "id,a.txt,b.txt\nx,0,1" }, { baseline: "a.txt" })).arm).toBe("b.txt");
  });

  test("a key that first comes late in a long file is read", async () => {
    const row = (at) => ({ id: at >> 1, arm: at % 2 ? "new" : "control", pass: at % 2 });
    const r = jsonl(2400, (at) => ({ ...row(at), ...(at === 2398 && { error: "HTTP 429" }) }));
    expect(await first({ r })).toMatchObject({ pairs: 1200, repeats: 1, errors: { baseline: 1, arm: 0 } });
  });

  test("an object with other keys in every row does not hide the score", async () => {
    const r = jsonl(600, (at) => ({
      id: at >> 1,
      arm: at % 2 ? "new" : "control",
      seen: { [at]: 1 },
      z: { v: at % 2 },
    }));
    expect((await first({ r }, { pass: ["z.v"] })).gained).toBe(300);
  });
});
