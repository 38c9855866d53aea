import { expect, test } from "vitest";
import { lastNumber } from "../../../protocols/answers.ts";
import { seeded } from "../../../stats/random.ts";
import { holds, partOf } from "../../../trials/graders/text.ts";
import { longTest } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { settings } from "../../models/studies.ts";
import { frozen, problemOf, registerByMethod1 } from "../../protocols/drafts.ts";
import { json, labWith } from "../../study.ts";
import { isNew, ran, six, study, unused } from "./studies.ts";

const fenced = (text, language = "json") => `\`\`\`${language}\n${text}\n\`\`\``;
const colours = { "cases.jsonl": six((n) => ({ input: `item ${n}`, expected: "red", any: ["red", "crimson"] })) };
const outcomes = {
  field: { when: { output: { json: "colour", equals: "{{expected}}" } } },
  listed: { when: { output: { contains: "{{any}}" } } },
};
const script = (request) => (isNew(request) ? fenced('{"colour": "red"}') : '{"colour": "red"}');
const counts = (comparisons) =>
  Object.fromEntries(comparisons.map(({ outcome, gained, lost }) => [outcome, [gained, lost]]));

longTest("the right JSON inside a Markdown fence is right", async () => {
  const { findings, comparisons } = await ran(study({ outcomes: { field: outcomes.field } }), colours, script);
  expect(counts(comparisons)).toEqual({ field: [0, 0] });
  expect(findings.verdict).not.toBe("harms");
});

longTest("any answer that a label lists is right, in any letter case if the test says so", async () => {
  const both = {
    exact: { when: { output: { equals: "{{any}}" } } },
    loose: { when: { output: { equals: "{{any}}", ignore_case: true } } },
  };
  const answer = (request) => (isNew(request) ? ["red", "crimson", "Crimson"][request.prompt.at(-1) % 3] : "purple");
  const { folder, comparisons } = await ran(study({ outcomes: both }), colours, answer);
  expect(counts(comparisons)).toEqual({ exact: [4, 0], loose: [6, 0] });
  await json(folder, ["verify"]);
});

longTest("a study under method 1 sends and grades as it always did, and verifies", async () => {
  const { url, requests } = await modelServer(({ prompt }) =>
    prompt.startsWith("new") ? fenced('{"colour": "red"}') : '{"colour": "red"}',
  );
  const draft = study({
    baseline: { system: undefined, prompt: "{{other}} {{input}}" },
    arms: { new: { prompt: "new {{input}}" } },
    outcomes,
  });
  const cases = six((n) => ({ input: [{ role: "user", content: `${n}` }], expected: "red", any: ["red"] }));
  const folder = labWith(draft, { "lab.yaml": settings(url), "cases.jsonl": cases });
  await registerByMethod1(folder);
  await json(folder, ["run", "s"]);
  expect(requests.map(({ prompt }) => prompt)).toContain('{{other}} [{"role":"user","content":"1"}]');
  const { trials } = await json(folder, ["trials", "s"]);
  expect(new Set(trials.map(({ arm, outcomes }) => `${arm} ${outcomes.field} ${outcomes.listed}`))).toEqual(
    new Set(["baseline 1 0", "new 0 0"]),
  );
  await json(folder, ["verify"]);
});

test.each([
  [{ equals: "{{x}}" }, '["red","crimson"]', "crimson", true],
  [{ equals: "{{x}}" }, '["red","crimson"]', "red crimson", false],
  [{ equals: "{{x}}" }, "[1,2]", "[1,2]", true],
  [{ equals: "{{x}}" }, "[[1,2]]", "[1,2]", true],
  [{ equals: "{{x}}" }, "[[1,2]]", "1", false],
  [{ equals: "{{x}}" }, "[12345678901234567891]", "12345678901234567891", true],
  [{ equals: "{{x}}" }, "[red]", "red", false],
  [{ equals: "{{x}}-{{x}}" }, '["a","b"]', "a-b", false],
  [{ equals: "{{x.tags}}" }, '{"Tags":["a","b"]}', "b", true],
  [{ json: "n", equals: "{{x}}" }, "[1.10,2]", '{"n": 1.1}', true],
  [{ matches: "^{{x}}$" }, '["a.c","d"]', "abc", false],
  [{ matches: "^{{x}}$", ignore_case: true }, '["a.c","d"]', "A.C", true],
  [{ contains: "{{x}}", ignore_case: true }, "Straße", "in der STRASSE", true],
  [{ contains: "{{x}}", ignore_case: true }, "οδος", "ΟΔΟΣΤΡΩΜΑ", true],
  [{ contains: "{{x}}" }, "Red", "red", false],
  [{ equals: "{{x}}" }, "red", fenced("red", "text"), true],
  [{ equals: "{{x}}" }, "red", "```red```", true],
  [{ json: "a", equals: "{{x}}" }, "1", fenced('{"a": 1}', "").replaceAll("\n", "\r\n"), true],
  [{ json: "a", equals: "{{x}}" }, "1", `Here:\n${fenced('{"a": 1}')}`, false],
  [{ contains: "```" }, "", fenced("{}"), true],
  [{ last_number: "{{x}}" }, "9 * 2 = 18\n#### 2,125", "So she has $2125.00.", true],
  [{ last_number: "{{x}}" }, "#### 18", "18 at first, and then 180", false],
  [{ last_number: "{{x}}" }, "3/4", "1/4", false],
  [{ last_number: "{{x}}" }, "[4,5]", "It is 4.", true],
  [{ last_number: "{{x}}" }, "[4,5]", "It is 4,5", false],
  [{ last_number: "{{x}}" }, "0", "none", false],
])("%j with the label %s, on %j: %s", (match, x, output, expected) => {
  expect(holds(match, output, { id: "1", input: "", labels: { x } }, 2)).toBe(expected);
});

test("a number or a ranking is read from inside one fence, but not from two", () => {
  expect(partOf(fenced("7", ""), undefined, 2)).toBe("7");
  expect(partOf(fenced('{"top": ["a"]}'), "top", 2)).toBe('["a"]');
  const two = `${fenced("1")}\n${fenced("2")}`;
  expect(partOf(two, undefined, 2)).toBe(two);
});

test.each([
  ["16-3", "3"],
  ["it is -3.", "-3"],
  ["−$1,000.50", "-1000.5"],
  ["\\boxed{1{,}200}", "1200"],
  ["about .5", "0.5"],
  ["so...5", "5"],
  ["at 3:45", "3:45"],
  ["0,125", "0,125"],
  ["2e3 cells", "2000"],
])("the last number of %j is %s", (text, number) => {
  expect(lastNumber(text)).toBe(number);
});

test("a number is found by its value, however it is grouped or padded", () => {
  const random = seeded("numbers");
  for (let round = 0; round < 500; round++) {
    const value = Math.round((random() - 0.5) * 10 ** (1 + (round % 10))) / 100 || 1;
    const written = value.toLocaleString("en-US", { minimumFractionDigits: 3 });
    expect(Number(lastNumber(`From 7, it comes to ${written}.`))).toBe(value);
  }
});

test.each([
  [{ contains: "{{x}}" }, ["a", " "], /lists an empty answer/],
  [{ last_number: "{{x}}" }, "eighteen", /no number in "eighteen"/],
])("a label that %j can't be tested by is refused", async (output, x, said) => {
  const problem = await problemOf(
    frozen(study({ when: { output } }), { "cases.jsonl": six((input) => ({ input, x })), ...unused }),
  );
  expect(problem).toMatchObject({ message: expect.stringMatching(said), at: { line: 1 } });
});
