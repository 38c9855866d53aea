import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { Archive } from "../../../archive/ideas/archive.ts";
import { importResults } from "../../../archive/ideas/import.ts";
import { ranked } from "../../../archive/ideas/rank.ts";
import { pastResults } from "../../../archive/ideas/summary.ts";
import { quotesHeldOut } from "../../../runner/ideas/held-out.ts";
import { edited, hasEdit } from "../../../runner/ideas/parts.ts";
import { scratch } from "../../lab.ts";
import { json } from "../../study.ts";

const past = "Change;Verdict;Premise\nShout the rules;Does not help;\n;;The agent reads its notes twice\n";

test("a person adds an idea, but not one whose result was imported", async () => {
  const folder = scratch({ "lab.yaml": "", "past.csv": past });
  expect(await json(folder, ["ideas", "import", "past.csv"])).toEqual({ added: 2, already: 0 });
  const refused = await json(folder, ["ideas", "add", "shout  the RULES.", "--prediction", "More are kept"], 1);
  expect(refused.error.message).toContain("does-not-help");
  const added = await json(folder, ["ideas", "add", "Drop the notes", "--prediction", "Less cost", "--removal"]);
  expect(added).toMatchObject({ state: "open", removal: true, source: "person", study: null });
  expect(pastResults(folder).map(({ verdict, premise }) => [verdict, premise])).toEqual([
    ["does-not-help", null],
    ["refuted", "The agent reads its notes twice"],
  ]);
});

test("an import is all or nothing, and adds no row twice", () => {
  const folder = scratch({ "past.csv": past, "bad.csv": "change,verdict\na,helps\nb,meh\n" });
  const archive = new Archive(folder);
  expect(() => importResults(archive, `${folder}/bad.csv`)).toThrow('"meh" is not a verdict');
  importResults(archive, `${folder}/past.csv`);
  expect(importResults(archive, `${folder}/past.csv`)).toEqual({ added: 0, already: 2 });
  expect(archive.ideas.size).toBe(2);
});

test("evidence, scores and cost set the order, and every third study goes to a mode that was never tried", () => {
  const open = (id, mode, impact, cost, removal = false) => {
    return { id, mode, removal, state: "open", source: "drafter", scores: { impact, confidence: 3, cost } };
  };
  const ideas = [
    open("rare", "light", 1, 5),
    open("dear", "heavy", 5, 5),
    open("weak", "heavy", 2, 5),
    open("cheap", "heavy", 5, 2),
    open("removal", "heavy", 5, 5, true),
  ];
  const modes = [
    { id: "heavy", weight: 100 },
    { id: "light", weight: 1 },
  ];
  expect(ranked(ideas, modes).map(({ idea }) => idea.id)).toEqual(["removal", "cheap", "rare", "dear", "weak"]);
});

test("a removal never adds text, and an addition never loses any", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n", "\r\n", "$&"), maxLength: 8 });
  const edits = (action) =>
    fc
      .sample(fc.tuple(text, text, text), { seed: 1, numRuns: 2000 })
      .map(([now, old, put]) => ({
        now,
        put,
        ...edited({ part: "files.f", now }, { part: "files.f", action, old, new: put }),
      }))
      .filter(({ value }) => value);
  const [removals, additions] = [edits("remove"), edits("add")];
  expect(Math.min(removals.length, additions.length)).toBeGreaterThan(20);
  for (const { now, value } of removals) expect(value.length).toBeLessThan(now.length);
  for (const { now, put, value } of additions) expect(value.startsWith(now) && value.includes(put)).toBe(true);
});

test.each([
  ["prompt", "add", "", "The answer is {{expected}}.", "no {{placeholder}}"],
  ["prompt", "remove", "{{input}}", "", "must keep {{input}}"],
  ["prompt", "replace", "o", "x", "exactly once"],
  ["prompt", "add", "", "\u001b[2J", "control character"],
  ["env.MODE", "replace", "", "{{ Expected }}", "no {{placeholder}}"],
  ["env.MODE", "remove", "or drop", "", "removed whole"],
  ["model", "replace", "", "huge", "one of"],
])("an edit of %s that would %s %j with %j is sent back", (part, action, old, put, why) => {
  const own = { part, now: "Sort or drop {{input}}", values: part === "model" ? ["small"] : undefined };
  expect(edited(own, { part, action, old, new: put }).refusal).toContain(why);
});

test("a product has a sentence that it holds whole, and not one that it denies", () => {
  const edit = { part: "files.f", action: "add", old: "", new: "Use tabs." };
  expect(["- use TABS\n", "Never use tabs."].map((value) => hasEdit(value, edit))).toEqual([true, false]);
});

test("a text quotes a held-out case if it has words that only such cases have", () => {
  const protocol = parse(`
    stages:
      - { role: test, cases: [{ input: "Please tell me what this is: a red kite", labels: { kind: creatures } }] }
      - role: replication
        cases: [{ input: "Please tell me what this is: a grey seal", labels: { kind: creatures, name: Halichoerus } }]`);
  const texts = [
    '"Me what this is:\\na GREY"',
    "a halichoerus!",
    "Please tell me what this is",
    "creatures",
    "a red kite",
  ];
  expect(texts.map(quotesHeldOut([protocol], ""))).toEqual([true, true, false, false, false]);
});
