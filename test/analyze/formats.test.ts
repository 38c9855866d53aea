import { describe, expect, test } from "vitest";
import { analysed, counts, first, range, refusal, zip } from "./results.ts";

const json = JSON.stringify;

describe("Inspect AI", () => {
  const header = (model, more = {}) => ({
    version: 2,
    status: "success",
    eval: { eval_id: model, task: "t", model, dataset: { sample_ids: range(8, (id) => id) }, config: {} },
    ...more,
  });
  const sample = (id, value, more = {}) => ({ id, epoch: 1, input: `q${id}`, scores: { match: { value } }, ...more });
  const samples = (values) => [...values].map((value, id) => sample(id, value));
  const log = (model, some, more) => json({ ...header(model, more), samples: some });
  const old = log("old", samples("IIIIINCC"));

  test.each([8, 93])("a zip of method %i is read by content, and a member's last copy wins", async (method) => {
    const members = [
      ["header.json", json(header("new"))],
      ["summaries.json", json(samples("IIIIIIII"))],
      ["summaries.json", json(samples("CCCCCCCI"))],
    ];
    const bytes = zip(members, method);
    const found = await first({ a: old, b: bytes });
    expect(found).toMatchObject({ against: "old", arm: "new", outcome: "match", pairs: 8, gained: 6, lost: 1 });
    expect((await refusal({ a: old, b: bytes.subarray(0, -30) })).code).toBe("bad-zip");
  });

  test("the trials that a crashed run never reached void their pairs", async () => {
    const start = json(header("new", { status: undefined }));
    const b = zip(
      [
        ["_journal/start.json", start],
        ["_journal/summaries/1.json", json(samples("CCCCCC"))],
      ],
      93,
    );
    const { comparisons, notes } = await analysed({ a: old, b });
    expect(comparisons).toMatchObject([{ pairs: 6, void: 2, reason: "void-pairs" }]);
    expect(notes.join()).toContain("unfinished");
    expect((await first({ a: old, b }, { dropErrors: true })).verdict).toBe("helps");
    expect((await refusal({ a: old, b: zip([["_journal/start.json", start]], 93) })).code).toBe("no-trials");
  });

  test("errors, limits, failed graders and NaN are told apart", async () => {
    const some = [
      sample(0, "C", { error: { message: "boom" } }),
      sample(1, "C", { limit: { type: "token" } }),
      sample(2, "C", { limit: { type: "time" }, scores: {} }),
      sample(3, "I", { scores: { match: { value: "I", reason: "grader_failed" } } }),
      sample(4, "@"),
      sample(5, true),
    ];
    const files = { a: old, b: log("new", some).replace('"@"', "NaN") };
    const { arms, comparisons } = await analysed(files);
    expect(arms[1]).toMatchObject({ passed: 2, failed: 1, errors: 2, faults: 1, cut_short: 2 });
    expect(comparisons).toMatchObject([{ pairs: 5, void: 1, gained: 2, unmatched: { baseline: 2 } }]);
    expect(counts(await first(files, { dropErrors: true }))).toEqual([3, 2, 0]);
  });

  test("partial credit, several scorers and different scorers are not guessed at", async () => {
    const partial = { a: old, b: log("new", samples("P")) };
    expect((await refusal(partial)).code).toBe("partial-score");
    expect((await first(partial, { passAt: 0.5 })).gained).toBe(1);
    const several = { a: old, b: log("new", [sample(0, { x: "C", y: "I" })]) };
    expect((await refusal(several)).message).toContain('"match.x", "match.y"');
    expect((await first(several, { pass: ["match", "match.x"] })).gained).toBe(1);
    expect((await refusal({ a: old, b: log("new", [sample(0, { x: "C" })]) })).code).toBe("scores-differ");
  });

  test("shuffled cases under automatic ids are refused, and can be paired by input", async () => {
    const b = log(
      "new",
      samples("IIIIINCC").map((one) => ({ ...one, id: 7 - one.id })),
    );
    expect((await refusal({ a: old, b })).code).toBe("cases-differ");
    expect(counts(await first({ a: old, b }, { case: "input" }))).toEqual([8, 0, 0]);
  });

  test("a copy of a log, and a spreadsheet, are refused", async () => {
    expect((await refusal({ a: old, b: `${old}\n` })).code).toBe("same-run");
    expect((await refusal({ a: zip([["xl/workbook.xml", "<a/>"]], 8) })).hint).toContain("CSV");
  });
});

describe("promptfoo", () => {
  const row = (promptIdx, testIdx, failureReason, more = {}) => ({
    promptIdx,
    testIdx,
    provider: { id: "m" },
    prompt: { label: ["short", "long"][promptIdx] },
    vars: { q: `q${testIdx % 3}`, __repeatIndex: testIdx },
    success: failureReason === 0,
    failureReason,
    error: failureReason ? "text" : undefined,
    ...more,
  });
  const file = (rows) => json({ results: { version: 3, results: rows } });
  const rows = range(6, (at) => [row(0, at, 1), row(1, at, at === 5 ? 2 : 0)]).flat();

  test("repeats are found by their variables, and only reason 2 is an error", async () => {
    for (const r of [file(rows), rows.map((one) => json(one)).join("\n")]) {
      const found = await first({ r }, { baseline: "short" });
      expect(found).toMatchObject({ arm: "long", pairs: 6, clusters: 3, gained: 5, errors: { baseline: 0, arm: 1 } });
    }
    expect((await refusal({ r: file(rows) })).code).toBe("unclear-baseline");
  });

  test("two runs of the same prompts are not merged, and changed assertions are seen", async () => {
    const { arms } = await analysed({ a: file(rows), b: file(rows.toReversed()) }, { baseline: "a:short" });
    expect(arms.map(({ name }) => name)).toEqual(["a:short", "a:long", "b:short", "b:long"]);
    const asserting = (value) => file([row(0, 0, 0, { testCase: { assert: [{ type: "equals", value }] } })]);
    expect((await refusal({ a: asserting("x"), b: asserting("y") })).code).toBe("cases-differ");
  });
});

describe("Harbor", () => {
  const job = (name, trials, planned = trials.length) => ({
    [`${name}/result.json`]: json({ id: name, n_total_trials: planned, stats: {} }),
    ...Object.fromEntries(
      trials.map(([reward, exception_info, more], at) => [
        `${name}/t${at}/result.json`,
        json({
          task_name: `t${at}`,
          task_checksum: "same",
          agent_info: { name: "agent", model_info: { name } },
          verifier_result: reward === null ? null : { rewards: { reward } },
          exception_info,
          ...more,
        }),
      ]),
    ),
  });
  const old = job(
    "old",
    range(8, () => [0]),
  );

  test("a timeout is the subject's, an invalid reward a fault, and a changed task left out", async () => {
    const trials = [
      [1],
      [1, { exception_type: "AgentTimeoutError" }],
      [null, { exception_type: "AgentTimeoutError" }],
      [0, { exception_type: "ValueError" }],
      [0, { exception_type: "ApiRateLimitError", policy: { has_valid_reward: false } }],
      [null],
      [1, null, { task_checksum: "other" }],
    ];
    const found = await first({ ...old, ...job("new", trials) }, {}, ["old", "new/result.json"]);
    expect(found).toMatchObject({ arm: "agent/new", pairs: 5, gained: 2, void: 1, errors: { arm: 3 } });
    expect(found).toMatchObject({ changed: { cases: ["t6"] }, unmatched: { cases: ["t7"] } });
  });

  test("a gain that is owed to the baseline's timeouts is pointed out", async () => {
    const slow = job(
      "old",
      range(8, () => [0, { exception_type: "AgentTimeoutError" }]),
    );
    const found = await first(
      {
        ...slow,
        ...job(
          "new",
          range(8, () => [1]),
        ),
      },
      {},
      ["old", "new"],
    );
    expect(found).toMatchObject({ verdict: "helps", limits_otherwise: { gained: 0, verdict: "inconclusive" } });
  });

  test("an unfinished job voids what it never reached; one trial is not a job", async () => {
    const files = {
      ...old,
      ...job(
        "new",
        range(5, () => [1]),
        8,
      ),
    };
    expect(await first(files, {}, ["old", "new"])).toMatchObject({ void: 3, reason: "void-pairs" });
    expect((await refusal(files, {}, ["old/t0/result.json"])).hint).toContain("job's folder");
    expect((await refusal(files, {}, ["."])).code).toBe("unknown-format");
    expect((await refusal(files, {}, ["old", "old/result.json"])).code).toBe("same-run");
  });
});

describe("SWE-bench", () => {
  test("instances that neither run submitted are no pairs", async () => {
    const a = json({ resolved_ids: ["a", "d"], unresolved_ids: ["b"], empty_patch_ids: ["c"], incomplete_ids: ["z"] });
    const b = json({ resolved_ids: ["b", "c"], unresolved_ids: [], error_ids: ["a"], incomplete_ids: ["d", "z"] });
    expect(await first({ a, b })).toMatchObject({ pairs: 4, gained: 2, lost: 2, errors: { baseline: 0, arm: 2 } });
  });

  test("a bare list needs the cases", async () => {
    const files = {
      a: json({ resolved: ["o__r-1"] }),
      b: json({ "o__r-1": { resolved: false }, "o__r-2": { resolved: true } }),
    };
    expect((await refusal(files)).code).toBe("no-case-list");
    const found = await first(files, { caseList: new Set(["o__r-1", "o__r-2"]), cluster: "repo" });
    expect(found).toMatchObject({ pairs: 2, gained: 1, lost: 1, clusters: 1 });
  });
});

describe("lm-evaluation-harness", () => {
  const samples = (filters, hash = "h") =>
    Object.entries(filters)
      .flatMap(([filter, marks]) =>
        [...marks].map((mark, doc_id) =>
          json({ doc_id, doc_hash: hash + doc_id, filtered_resps: [], filter, metrics: ["em"], em: Number(mark) }),
        ),
      )
      .join("\n");
  const path = (model, task, day = 1) => `${model}/samples_${task}_2026-01-0${day}T10-00-00.5.jsonl`;

  test("filters are scores to choose from, not repeats", async () => {
    const files = { [path("a", "t")]: samples({ x: "00", y: "11" }), [path("b", "t")]: samples({ x: "10", y: "00" }) };
    expect((await refusal(files)).message).toContain('"em,x", "em,y"');
    expect(await first(files, { pass: ["em,x"] })).toMatchObject({ arm: "b", pairs: 2, gained: 1, repeats: 1 });
    expect((await refusal({ a: samples({ none: "00" }), b: samples({ none: "11" }, "g") })).code).toBe("cases-differ");
  });

  test("a folder's tasks keep their own documents, and two runs of one are refused", async () => {
    const paths = ["a", "b"].flatMap((model) => [path(model, "t_1"), path(model, "t_2")]);
    const files = Object.fromEntries(paths.map((one, at) => [one, samples({ none: at < 3 ? "00" : "11" })]));
    expect(await first(files, { cluster: "task" }, ["a", "b"])).toMatchObject({ pairs: 4, gained: 2, clusters: 2 });
    files[path("a", "t_1", 2)] = samples({ none: "11" });
    expect((await refusal(files, {}, ["a", "b"])).code).toBe("unclear-arms");
  });
});

describe("JUnit", () => {
  const report = (tests) => {
    const cases = tests.map(([name, body = ""]) => `<testcase classname="k" name="${name}">${body}</testcase>`);
    return `<?xml version="1.0"?><testsuites><testsuite><testsuite>${cases.join("")}</testsuite></testsuite></testsuites>`;
  };
  const old = report([["a &amp; b", "<failure>\x1b[31m</failure>"], ["c"], ["d"], ["e"], ["f", "<skipped/>"]]);

  test("skipped is missing, and a rerun that failed is no pass", async () => {
    const b = report([
      ["a &amp; b", "<system-out><![CDATA[<failure/>]]></system-out>"],
      ["c", "<skipped/>"],
      ["d", '<error message="setup"/>'],
      ["e"],
      ["e", "<failure/>"],
      ["f", "<skipped/>"],
    ]);
    for (const operand of ["b/r.xml", "b"]) {
      const found = await first({ a: old, "b/r.xml": b }, {}, ["a", operand]);
      expect(found).toMatchObject({ pairs: 3, gained: 1, lost: 2, errors: { arm: 1 }, unmatched: { cases: ["k::c"] } });
    }
  });

  test("a report that is cut short, or other XML, is refused", async () => {
    expect((await refusal({ a: old, b: old.slice(0, -25) })).code).toBe("bad-xml");
    expect((await refusal({ a: old, b: "<html/>" })).code).toBe("unknown-format");
  });
});
