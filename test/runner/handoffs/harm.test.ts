import { expect, test } from "vitest";
import { long } from "../../lab.ts";
import { json } from "../../study.ts";
import { read } from "./labs.ts";
import { range, series } from "./series.ts";

const says = (text, rest) => ({ when: { output: { contains: text } }, ...rest });
const decided = (decide, rest) => [
  { cases: range(1, 6), decide, ...rest },
  { role: "replication", cases: range(7, 12), ...rest },
];
const [plain, stages] = [[range(1, 6), range(7, 12)], decided({ ok: { rule: "helps" } })];
const rude = (word) => (word === "old" ? "no, please" : "yes");
const polite = { outcomes: { ok: says("yes"), polite: says("please") } };
const swapped = { baseline: { model: "small", prompt: "new {{input}}" }, arms: { old: { prompt: "old {{input}}" } } };
const listed = (folder) => json(folder, ["handoff", "list"]);

long("harm that was seen", () => {
  test.each([
    ["lost 12 pairs", rude, stages, polite],
    ["its pilot", undefined, [{ role: "pilot", cases: range(100, 105) }, { cases: range(1, 6) }, range(7, 12)], {}],
  ])("outlasts an amendment and a new study: %s", async (words, answer, first, keys) => {
    const { folder, study, draft } = await series(answer);
    await study("s", first, keys);
    await json(folder, ["amend", "s", draft("s", plain), "--reason", "Simpler."]);
    await json(folder, ["run", "s"]);
    const { handoffs, withheld } = await listed(folder);
    expect(handoffs).toEqual([]);
    expect(withheld[0].message).toMatch(new RegExp(`before an amendment, .*${words}`));
    expect((await study("t", [range(21, 26), range(27, 32)])).why).toContain('"s" made the same comparison');
  });

  test("withdraws a task when the arms were swapped, but not for cost", async () => {
    const { folder, study } = await series((word, n) => ({
      text: (word === "old") === n >= 100 ? "yes" : "no",
      usage: { input: 1, output: word === "old" ? 9 : 90 },
    }));
    await study("s", plain);
    const outcomes = { used: { value: "tokens", better: "lower" } };
    expect((await study("cheap", [range(21, 30)], { ...swapped, outcomes })).verdict).toBe("helps");
    expect((await listed(folder)).handoffs).toMatchObject([{ status: "new" }]);
    await study("back", [range(100, 105)], swapped);
    expect((await listed(folder)).handoffs).toMatchObject([{ status: "withdrawn" }]);
  });

  test("stops an arm that meets a threshold", async () => {
    const { study } = await series((word, n) => (word === "new" && n % 2 ? "no" : "yes"));
    const seen = await study("s", decided({ ok: { rule: "threshold", at_least: 0.3, by: "estimate" } }));
    expect(seen).toMatchObject({ verdict: "meets", task: undefined, why: expect.stringContaining("lost 6 pairs") });
  });

  test("in a number is stated in the task", async () => {
    const { folder, study } = await series((word) =>
      JSON.stringify(word === "old" ? { score: 9 } : { a: "yes", score: 0 }),
    );
    const seen = await study("s", stages, { outcomes: { ok: says("yes"), score: { value: { json: "score" } } } });
    expect(seen.why).toContain("requires safety,");
    await json(folder, ["handoff", "open", "s", "--waive", "safety", "--reason", "Unused."]);
    expect(read(folder, "handoffs/s/task.md")).toMatch(/It went from 9\S* to 0/);
  });
});

const kinds = (first, last) => range(first, last).map((n) => ({ input: `case ${n}`, kind: n % 2 ? "odd" : "even" }));

long("an honest study", () => {
  test("is not stopped by a part of its ratio", async () => {
    const { study } = await series((word, n) => (word === "old" || n % 2 ? "save" : "skip"));
    const outcomes = {
      saved: says("save"),
      rightly: says("save", { where: { kind: "odd" } }),
      precision: { value: { outcome: "rightly" }, per: { outcome: "saved" } },
    };
    const decide = { precision: { rule: "helps", min_effect: 0.05 } };
    expect((await study("s", [{ cases: kinds(1, 20), decide }, kinds(21, 40)], { outcomes })).task).toBe("new");
  });

  test("has a task that counts only the cases that ran", async () => {
    const { folder, study } = await series();
    await study("s", [kinds(1, 10), kinds(11, 20)], { outcomes: { ok: says("yes", { where: { kind: "odd" } }) } });
    expect(read(folder, "handoffs/s/task.md")).toContain("(test): 5 cases");
  });
});

long("one more column for the subject", () => {
  test("makes no new cases, unless it tells them apart", async () => {
    const { folder, study } = await series();
    await study("s", [range(1, 5)]);
    const keys = {
      baseline: { model: "small", prompt: "old {{input}} {{note}}" },
      arms: { new: { prompt: "new {{input}} {{note}}" } },
    };
    const shared = async (id, input) => {
      await study(id, [range(1, 5).map((n) => ({ input: input(n), note: `${id} note ${n}` }))], keys);
      return read(folder, `studies/${id}/findings.md`).includes('"s"');
    };
    expect([await shared("t", (n) => `case ${n}`), await shared("u", () => "case 1")]).toEqual([true, false]);
  });
});
