import { expect, test } from "vitest";
import { caseIdentity } from "../../../protocols/identity.ts";
import { longTest, write } from "../../lab.ts";
import { frozen, problemOf } from "../../protocols/drafts.ts";
import { amend, rerun } from "../../studies/amendments/changes.ts";
import { json } from "../../study.ts";
import { isNew, jsonLines, ran, six, study, unused } from "./studies.ts";

const row = (n) => ({
  Question: `q${n}`,
  context: `c${n} {{expected}}`,
  expected: `secret${n}`,
  meta: { Lang: "fr", key: n },
});
const cases = { "cases.jsonl": six(row), ...unused };
const right = (request) => (isNew(request) ? `secret${/q(\d)/.exec(request.prompt)[1]}` : "no");

longTest("cases with no column `input` are used unedited, by a prompt with several variables", async () => {
  const prompt = '{{context}} / {{ question }} / {{meta.lang}} / \\{{name}} {{"a": 1}}';
  const draft = study({ baseline: { prompt, system: "old, in {{meta.lang}}" } });
  const { folder, requests, findings, comparisons } = await ran(draft, { "cases.jsonl": six(row) }, right);
  expect(requests.map(({ body }) => body.messages)).toContainEqual([
    { role: "system", content: "old, in fr" },
    { role: "user", content: 'c1 {{expected}} / q1 / fr / {{name}} {{"a": 1}}' },
  ]);
  expect(JSON.stringify(requests)).not.toContain("secret");
  expect([findings.verdict, findings.arms[1].changes, comparisons[0].gained]).toEqual(["helps", ["system"], 6]);
  const { trials } = await json(folder, ["trials", "s"]);
  expect(trials.find((trial) => trial.case === "1").input).toBe(
    "context: c1 {{expected}}\n\nmeta.lang: fr\n\nquestion: q1",
  );
  await json(folder, ["verify"]);
});

longTest("the `input` template builds a command's standard input, and a prompt's {{input}}", async () => {
  const draft = study({
    input: "{{question}}: {{choices}} or {{choices.1}}",
    baseline: { system: undefined, prompt: "Say {{input}}" },
    arms: { command: { run: "cat", prompt: null, model: null, bundle: "A command in place of the prompt." } },
    when: { output: { equals: '{{id}}?: ["a","b"] or b' } },
    contained: false,
  });
  const files = { "cases.jsonl": six((n) => ({ question: `${n}?`, choices: ["a", "b"] })) };
  const { requests, comparisons } = await ran(draft, files, "no");
  expect(requests.map(({ prompt }) => prompt)).toContain('Say 3?: ["a","b"] or b');
  expect(comparisons).toMatchObject([{ gained: 6 }]);
});

longTest(
  "a judge reads all that the subjects were given, and an amendment keeps only trials that were given the same",
  async () => {
    const judge = { rubric: "Is it {{expected}}?", model: "large" };
    const arms = { new: { system: "new" }, wider: { prompt: "{{question}} {{meta.lang}}" } };
    const draft = study({ baseline: { prompt: "{{context}} {{question}}" }, when: { judge }, arms });
    const script = ({ body }) => (body.model === "large-1" ? '{"reason": "So.", "verdict": "no"}' : "an answer");
    const models = { small: {}, large: {} };
    const { folder, requests } = await ran(draft, { "cases.jsonl": six(row) }, script, models);
    const sentTo = (model) => requests.filter(({ body }) => body.model === model).map(({ prompt }) => prompt);
    expect(sentTo("large-1").map(JSON.parse)).toContainEqual({
      input: "context: c2 {{expected}}\n\nmeta.lang: fr\n\nquestion: q2",
      output: "an answer",
    });

    // Only one arm reads the field, but every arm's judge does.
    requests.length = 0;
    const edited = six((n) => ({ ...row(n), meta: { lang: n === 2 ? "de" : "fr" } }));
    write(folder, { "cases.jsonl": edited });
    await amend(folder, draft);
    await rerun(folder);
    expect(sentTo("small-1")).toEqual(["q2 de"]);
    expect(sentTo("large-1").map((prompt) => JSON.parse(prompt).input.includes("de"))).toEqual([true, true, true]);
    await json(folder, ["verify"]);
  },
);

const yes = { output: { equals: "yes" } };
const asks = { prompt: "{{question}}" };

test.each([
  ["a prompt", { baseline: { prompt: "{{question}} {{Expected}}" } }],
  ["a system prompt", { baseline: { ...asks, system: "{{expected}}" } }],
  ["an arm", { baseline: asks, arms: { new: { system: "{{expected}}" } } }],
  ["a prompt's file", { baseline: { prompt: { file: "p.txt" } } }],
  ["the template", { input: "{{question}} {{expected}}" }],
  [
    "a command",
    {
      input: "{{question}}",
      baseline: { prompt: null, system: null, run: "echo {{expected}}" },
      arms: { new: { run: "cat" } },
    },
  ],
  ["the column around it", { baseline: { prompt: "{{meta}}" }, when: { output: { equals: "{{meta.key}}" } } }],
  ["a field inside it", { baseline: { prompt: "{{meta.key}}" }, when: { output: { equals: "{{meta}}" } } }],
  ["the input around it", { input: "{{meta}}", when: { output: { equals: "{{input.key}}" } } }],
  ["a prompt, from a rubric", { baseline: asks, when: { judge: { rubric: "{{question}}?", model: "large" } } }],
  ["a prompt, from a grader", { baseline: asks, when: { run: "grep {{question}}" } }],
  ["a prompt, from `where`", { baseline: asks, outcomes: { ok: { where: { question: "q1" }, value: "seconds" } } }],
  [
    "a prompt, from `per`",
    { baseline: asks, outcomes: { ok: { value: "seconds", per: { ask: "echo {{question}}" } } } },
  ],
])("a column that an outcome names can't reach a subject through %s", async (_, keys) => {
  const problem = await problemOf(frozen(study(keys), { ...cases, "p.txt": "{{question}} {{expected}}" }));
  expect(problem.code).toBe("label-in-subject");
});

test.each([
  [{ baseline: { prompt: "{{question}} {{contxt}}" } }, "unknown-column", /mean "context"/],
  [{ baseline: { prompt: "{{question}} {{id}}" } }, "label-in-subject", /copies/],
  [{ baseline: { prompt: "{{meta.nothing}}" } }, "missing-input", /line 1 has no text at "meta.nothing"/],
  [{ baseline: asks, when: { output: { equals: "{{meta.nothing}}" } } }, "unknown-column", /no field "nothing"/],
  [{}, "missing-input", /input: "\{\{COLUMN\}\}"/],
  [{ input: "question" }, "no-input", /names no column/],
  [{ input: "{{question}}", baseline: asks }, "unused-key", /nothing reads `input`/],
  [{ baseline: { prompt: "Hello" } }, "no-input", /every case would be the same/],
  [{ baseline: { ...asks, system: "p.txt" } }, "bad-value", /system: \{ file: p.txt \}/],
  [{ baseline: { ...asks, system: { file: "cases.jsonl" } }, when: yes }, "answers-visible", /cases.jsonl/],
  [{ baseline: { ...asks, system: { file: "study.yaml" } }, when: yes }, "answers-visible", /study.yaml/],
  [{ baseline: { prompt: null, run: "cat" } }, "unused-key", /`system` does nothing/],
  [
    { baseline: asks, arms: { new: { system: "new", prompt: "{{context}}" } } },
    "arm-changes-several",
    /prompt and system/,
  ],
])("a draft that would send the wrong text is refused (%#)", async (keys, code, said) => {
  const problem = await problemOf(frozen(study(keys), { ...cases, "p.txt": "Be brief." }));
  expect([problem.code, `${problem.message} ${problem.hint}`]).toEqual([code, expect.stringMatching(said)]);
});

test("a system prompt alone sends the input as the user's message", async () => {
  const files = { "cases.jsonl": six((n) => ({ input: `q${n}`, expected: "x" })), ...unused };
  const [bare, full] = await Promise.all(
    [{ prompt: undefined }, {}].map((baseline) => frozen(study({ baseline }), files)),
  );
  expect(bare.hash).toBe(full.hash);
});

test("a case's identity covers each column that is given, and not how a protocol words them", async () => {
  const identities = async (keys, rows) => {
    const { protocol } = await frozen(study(keys), {
      "cases.jsonl": jsonLines(rows.map((each) => ({ ...each, expected: "x" }))),
      ...unused,
    });
    return protocol.stages[0].cases.map((item) => caseIdentity(protocol, item));
  };
  const pairs = [
    ["x", "y"],
    ["x", "z"],
    ["y", "x"],
    ["X ", "y"],
  ].map(([a, b]) => ({ a, b }));
  const named = await identities({ baseline: { prompt: "{{a}} {{b}}" } }, pairs);
  expect(named.map((identity) => named.indexOf(identity))).toEqual([0, 1, 2, 0]);
  expect(await identities({ input: "Given {{b}}, answer {{a}}" }, pairs)).toEqual(named);

  const objects = await identities({}, [
    { input: { a: [{ x: 1, y: 2 }], b: 1 } },
    { input: '{"b": 1, "a": [{"y": 2, "x": 1}]}' },
    { input: { a: [], b: 1 } },
  ]);
  expect(objects.map((identity) => objects.indexOf(identity))).toEqual([0, 0, 2]);

  const plain = await identities({}, [{ input: "Why?" }]);
  expect(await identities({ baseline: { prompt: "Q: {{q}}" } }, [{ q: "Why?", input: "unread" }])).toEqual(plain);
  expect(await identities({}, [{ input: [{ role: "user", content: "why?" }] }])).toEqual(plain);
});

test("a replication on the test's questions is refused, though no case has an `input`", async () => {
  const stages = [{ cases: "cases.jsonl" }, { role: "replication", cases: "more.jsonl" }];
  const draft = study({ baseline: asks, stages });
  await frozen(draft, { ...cases, "more.jsonl": six((n) => row(n + 6)) });
  const problem = await problemOf(frozen(draft, { ...cases, "more.jsonl": six((n) => row(n + 5)) }));
  expect(problem.message).toMatch(/1 of its 6/);
});
