import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { lab, longTest, write } from "../lab.ts";
import { events, json, labWith } from "../study.ts";
import { frozenIn, problemOf } from "./drafts.ts";

const fixed = {
  when: { run: "sh {{tests}} || exit 1", files: { ".": "hidden/{{id}}" } },
  solution: { files: { ".": "solutions/{{id}}" } },
};

function draftOf({ baseline = {}, outcome = {} } = {}) {
  return {
    id: "s",
    baseline: { run: "ls", ...baseline },
    arms: { solver: { run: "cat > answer" } },
    outcomes: { fixed: { ...fixed, ...outcome } },
    stages: [{ role: "pilot", cases: "cases.csv" }],
  };
}

const cases = "id,input,tests,flavour\na,one,check.sh,mild\nb,two,check.sh,$(touch hot) 'x'\n";
const labOf = (keys = {}, files = {}) =>
  labWith(draftOf(keys), {
    "cases.csv": cases,
    "hidden/a/check.sh": "grep one answer",
    "hidden/b/check.sh": "grep two answer",
    "solutions/a/answer": "one",
    "solutions/b/answer": "two",
    ...files,
  });
const check = (folder, status = 0) => json(folder, ["check", "study.yaml"], status);

longTest("each case is tried untouched and solved, and again only once it has changed", async () => {
  const folder = labOf();
  expect((await check(folder)).solutions).toEqual({ cases: 2, cached: 0 });
  const again = await lab(folder, ["check", "study.yaml"]);
  expect(again.stdout).toContain("Solutions: 2 cases fail untouched, and each passes with its solution.");
  expect(again.stderr).toBe("");
  write(folder, { "solutions/b/answer": "two, reworded" });
  expect((await check(folder)).solutions).toEqual({ cases: 2, cached: 1 });
  write(folder, { "hidden/a/check.sh": "true" });
  expect((await check(folder, 1)).error.message).toContain('Case "a", on "fixed": it passes untouched.');
});

test("a label that holds two test names can never pass, so check and register refuse its case", async () => {
  const folder = labOf(
    {},
    { "cases.csv": cases.replace("two,check.sh", "two,check.sh more.sh"), "hidden/b/more.sh": "" },
  );
  for (const command of ["check", "register"]) {
    const { error } = await json(folder, [command, "study.yaml"], 1);
    expect(error.code).toBe("unsound-case");
    expect(error.message).toMatch(/^1 case of 2 .*\n {2}Case "b".*solution does not pass.*check\.sh more\.sh/);
  }
  expect(existsSync(join(folder, "studies", "s"))).toBe(false);
});

test("a grader that gives no answer on the untouched workspace is refused", async () => {
  const folder = labOf({ outcome: { when: { ...fixed.when, run: "sh check.sh" } } });
  expect((await check(folder, 1)).error.message).toMatch(/untouched, it gets no answer.*exit status 2/);
});

test("a solution may be a command, and a case whose label is empty has none", async () => {
  const keys = { outcome: { solution: { run: "echo {{answer}} > answer" } } };
  const folder = labOf(keys, { "cases.csv": "id,input,tests,answer\na,one,check.sh,one\nb,two,check.sh,\n" });
  expect((await check(folder)).solutions.cases).toBe(1);
});

test("`setup` gets its label as one word, and the subject sees no hidden file or solution", async () => {
  const baseline = { setup: "printf %s {{flavour}} > flavour", run: "ls; cat flavour; env | grep -c LABEL; true" };
  const folder = labOf({ baseline }, { "cases.csv": cases.replace(/^a,.*\n/m, "") });
  const { tried } = await json(folder, ["check", "study.yaml", "--try"]);
  expect(tried).toMatchObject([
    { output: "flavour $(touch hot) 'x'0", outcomes: { fixed: 0 } },
    { outcomes: { fixed: 1 } },
  ]);
});

test.for([
  ["a grader's label in `setup`", { baseline: { setup: "echo {{tests}}" } }, {}, "label-in-subject"],
  ["the id in `setup`", { baseline: { setup: "echo {{id}}" } }, {}, "label-in-subject"],
  [
    "a solution's label in `setup`",
    { baseline: { setup: "echo {{flavour}}" }, outcome: { solution: { run: "echo {{flavour}}" } } },
    {},
    "label-in-subject",
  ],
  [
    "the label of a grader's files in `setup`",
    { baseline: { setup: "echo {{flavour}}" }, outcome: { when: { run: "true", files: ["hidden/{{flavour}}"] } } },
    {},
    "label-in-subject",
  ],
  ["solutions among the subject's files", { baseline: { files: ["solutions"] } }, {}, "answers-visible"],
  ["hidden tests among the subject's files", { baseline: { files: ["hidden"] } }, {}, "answers-visible"],
  ["mounted solutions", { baseline: { mounts: ["solutions"] } }, {}, "answers-visible"],
  ["a case with no hidden files", {}, { "cases.csv": cases.replace("b,", "c,") }, "missing-file"],
  ["a label that leads out of its folder", {}, { "cases.csv": cases.replace("b,", "..,") }, "bad-name"],
  ["a misspelt label", { outcome: { solution: { files: ["solutions/{{di}}"] } } }, {}, "unknown-column"],
  ["a solution that does nothing", { outcome: { solution: {} } }, {}, "missing-key"],
  ["a solution for a number", { outcome: { when: undefined, value: "seconds" } }, {}, "unused-key"],
])("%s is refused", async ([, keys, files, code]) => {
  expect((await problemOf(frozenIn(labOf(keys, files)))).code).toBe(code);
});

test("a path that has braces in its real name is that file", async () => {
  const outcome = { when: { run: "true", files: ["{{name}}"] }, solution: undefined };
  const { protocol } = await frozenIn(labOf({ outcome }, { "{{name}}/a": "" }));
  expect(protocol.outcomes[0].value.tests[0].grader).toEqual({
    command: "true",
    files: [expect.objectContaining({ path: "{{name}}/a" })],
    seconds: 300,
  });
});

longTest(
  "each case is graded by its own frozen files, and an amendment runs only the cases that it changes",
  async () => {
    const draft = draftOf({ baseline: { setup: "echo {{flavour}}" } });
    const folder = labOf({}, { "study.yaml": stringify(draft), "cases.csv": `${cases}c,three,check.sh,plain\n` });
    write(folder, { "hidden/c/check.sh": "grep three answer", "solutions/c/answer": "three" });
    await json(folder, ["register", "study.yaml"]);
    await json(folder, ["run", "s"]);
    const [comparison] = (await json(folder, ["findings", "s"])).stages[0].comparisons;
    expect(comparison).toMatchObject({ gained: 3, lost: 0 });
    const before = events(folder).length;

    write(folder, { "hidden/a/check.sh": "grep -x one answer", "cases.csv": `${cases}c,three,check.sh,sweet\n` });
    await json(folder, ["amend", "s", "study.yaml", "--reason", "A stricter test, and another flavour."]);
    for (const name of ["hidden", "solutions"]) rmSync(join(folder, name), { recursive: true });
    await json(folder, ["run", "s"]);
    const rerun = events(folder)
      .slice(before)
      .flatMap((event) => event.case ?? []);
    expect([...new Set(rerun)].sort()).toEqual(["a", "c"]);
    await json(folder, ["verify"]);
  },
);
