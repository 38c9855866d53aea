import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { stringify } from "yaml";
import { contained, longTest, scratch } from "../../lab.ts";
import { finished, json, protocol, registered } from "../../study.ts";

const lines = (cases) => cases.map((item) => JSON.stringify(item)).join("\n");

/** A pilot of a lone baseline. Gives each case's trial, by id. */
async function pilot(baseline, outcomes, cases, files = {}, env = {}) {
  const decide = { [Object.keys(outcomes)[0]]: { rule: "threshold", at_least: 0.5 } };
  const draft = { id: "s", baseline, outcomes, stages: [{ cases: "cases.jsonl", role: "pilot", decide }] };
  const { folder } = await finished(draft, { "cases.jsonl": lines(cases), ...files }, env);
  const { trials } = await json(folder, ["trials", "s"]);
  return { folder, trials: Object.fromEntries(trials.map((trial) => [trial.case, trial])) };
}

const yesOn = (trials, outcome) =>
  Object.keys(trials)
    .filter((id) => trials[id].outcomes[outcome] === 1)
    .sort();

longTest("a label matches only itself, and JSON's empty values are all distinct", async () => {
  const texts = { 5: " 5\n", 25: "25", minus: "-5", pi: "3.14", x: "3x14" };
  const fields = { false: "false", zero: "0", empty: '""', null: "null", ten: "1.10" };
  const field = (equals) => ({ when: { output: { json: "a.b", equals } } });
  const { trials } = await pilot(
    { run: "cat" },
    {
      equal: { when: { output: { equals: "{{five}}" } } },
      pattern: { when: { output: { matches: "^{{pi}}$" } } },
      isFalse: field(false),
      isZero: field(0),
      isEmpty: field(""),
      isNull: field(null),
      isTen: field(1.1),
    },
    [
      ...Object.entries(texts),
      ...Object.entries(fields).map(([id, value]) => [id, `{"a":{"b":${value}}}`]),
      ["missing", '{"a":{}}'],
    ].map(([id, input]) => ({ id, input, five: 5, pi: 3.14 })),
  );
  const found = ["equal", "pattern", "isFalse", "isZero", "isEmpty", "isNull", "isTen"].map((name) =>
    yesOn(trials, name),
  );
  expect(found).toEqual([["5"], ["pi"], ["false"], ["zero"], ["empty"], ["null"], ["ten"]]);
});

longTest("input arrives byte for byte, and a label stays text in a grader's command however it is quoted", async () => {
  const input = " {{expected}} {# $& $1 \\n\r\n\té ";
  const expected = `$(touch marker) \`touch marker\` '; touch marker; ' "* ; touch marker`;
  const same = (word) => ({ when: { run: `printf %s ${word} | cmp - wanted && test ! -e marker`, files: ["wanted"] } });
  const { folder, trials } = await pilot(
    { run: "cat; env >&2; ls -A . ~ >&2" },
    {
      bare: same("{{expected}}"),
      double: same('"{{expected}}"'),
      single: same("'{{expected}}'"),
      nested: same(`"$(printf %s '{{expected}}')"`),
      leaked: { when: { stderr: { matches: "touch|wanted" } } },
    },
    [{ id: "a", input, expected }],
    { wanted: expected },
  );
  expect(trials.a.output).toBe(input);
  expect(trials.a.outcomes).toEqual({ bare: 1, double: 1, single: 1, nested: 1, leaked: 0 });
  expect(existsSync(join(folder, "marker"))).toBe(false);
});

longTest("a grader sees what the subject left, with its own files on top, and nothing of the arm", async () => {
  const script = `[ -f prepared ] && [ ! -f check.sh ] && [ $V = new ] && echo done >result; echo 'echo yes' >check.sh; echo said`;
  const check = `read said; [ "$said" = said ] && [ -z "$V" ] || exit 9; [ -f result ] && echo yes || echo no`;
  const { comparisons } = await finished(
    protocol(script, {
      baseline: { setup: "touch prepared" },
      outcomes: { ok: { when: { ask: "sh check.sh", files: ["check.sh"] } } },
    }),
    { "check.sh": check },
  );
  expect(comparisons).toMatchObject([{ pairs: 8, gained: 8, verdict: "helps" }]);
});

contained("a subject sees no marker in the home folder, beside the lab or among the variables", async () => {
  const home = scratch({ marker: "home" });
  const parent = scratch({ marker: "parent", "lab/lab.yaml": "", "lab/cases.csv": "input\nx\n" });
  const run = `cat ${home}/marker ${parent}/marker ${parent}/lab/cases.csv ~/marker 2>/dev/null; echo "$MARKER."`;
  const draft = protocol("", { baseline: { run }, stages: [{ cases: "cases.csv", role: "pilot" }] });
  const file = join(scratch({ "study.yaml": stringify(draft), "cases.csv": "input\nx\n" }), "study.yaml");
  const env = { HOME: home, MARKER: "variable" };
  await json(join(parent, "lab"), ["register", file], 0, env);
  await json(parent, ["run", "--lab", "lab"], 0, env);
  const { trials } = await json(join(parent, "lab"), ["trials", "s"]);
  expect(trials.map(({ output }) => output)).toEqual([".\n", ".\n"]);
});

longTest("a secret reaches the subject and no stored file, however it is printed", async () => {
  const secret = 'hunter2/"swordfish"+9';
  const run = `read n; echo "$TOKEN" >&2; printf %s "$TOKEN" | base64; printf %s "$TOKEN" | wc -c; echo "$TOKEN"; exit $n`;
  const { folder, trials } = await pilot(
    { run, secrets: ["TOKEN"] },
    { leaked: { when: { output: { matches: "hunter2/" } } } },
    [
      { id: "ends", input: "0" },
      { id: "crashes", input: "1" },
    ],
    {},
    { TOKEN: secret },
  );
  expect(trials.ends.output).toBe("[secret TOKEN]\n21\n[secret TOKEN]\n");
  expect(trials.ends.outcomes.leaked).toBe(1);
  await json(folder, ["deviation", "add", "s", "--reason", `We rotated ${secret}.`], 0, { TOKEN: secret });
  await json(folder, ["verify"]);
  expect(trials.crashes.error).toBe("[secret TOKEN]");
  const stored = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const { path, name } of stored) expect(readFileSync(join(path, name), "utf8")).not.toMatch(/swordfish|aHVudGVy/);
});

longTest("a failure that a pipeline or a test suite hides is brought out beside the verdict", async () => {
  const folder = await registered(
    protocol("", {
      baseline: { run: "pyhton3 old.py | tail -1" },
      arms: { new: { run: "echo yes" } },
      outcomes: {
        ok: { when: { output: { equals: "yes" } } },
        suite: { when: { run: "echo no such module >&2; exit 1" } },
      },
    }),
  );
  const [{ warnings }] = (await json(folder, ["run"])).studies;
  expect(warnings).toEqual([
    expect.stringContaining("the program pyhton3, which is not on this machine"),
    expect.stringMatching(/no trial of the baseline printed any output.*not found/),
    expect.stringMatching(/a grader failed every trial.*no such module/),
  ]);
});
