import { expect, test } from "vitest";
import { stringify } from "yaml";
import { long, write } from "../../lab.ts";
import { json, protocol, registered } from "../../study.ts";
import { gatedLab, refuting, stands } from "../gates/gated.ts";
import { range, series } from "./series.ts";

const listed = (folder) => json(folder, ["handoff", "list"]);

long("no task opens", () => {
  test("for an arm that builds on one that the critic refuted", async () => {
    const critic = (prompt) => (JSON.parse(prompt).result.arm === "a" ? refuting(["main/1"]) : stands);
    const arms = { a: { prompt: "a {{input}}" }, b: { against: "a", prompt: "b {{input}}" } };
    const cases = `input\n${range(10, 25).join("\n")}\n`;
    const small = (prompt) => (prompt.startsWith("b") || /^a 1[0-7]/.test(prompt) ? "yes" : "no");
    const lab = await gatedLab({ critic: "critic" }, { critic, small }, { arms }, { "cases.csv": cases });
    lab.setRoles({ critic: "critic" }, { require: [] });
    await json(lab.folder, ["register", "study.yaml"]);
    await json(lab.folder, ["run"]);
    expect(await listed(lab.folder)).toMatchObject({ handoffs: [], withheld: [{ arm: "b", code: "base-failed" }] });
  });

  test("for a change that was seldom active, even once the test of that is removed", async () => {
    const { folder, study, draft } = await series(undefined, { require: [] });
    const arms = { new: { prompt: "new {{input}}", active: { output: { contains: "never" } } } };
    expect((await study("s", [range(1, 5)], { arms })).why).toContain("active in only 0 of 5");
    await json(folder, ["amend", "s", draft("s", [range(1, 5)]), "--reason", "Simpler."]);
    await json(folder, ["run", "s"]);
    expect((await listed(folder)).withheld[0].message).toContain("before an amendment, the change was active in only");
  });

  test("where a grader failed every trial with an error", async () => {
    const outcomes = { ok: { when: { output: { equals: "new" } } }, built: { when: { run: "echo oops >&2; exit 1" } } };
    const stages = [{ cases: "cases.csv", decide: { ok: { rule: "helps" } } }];
    const folder = await registered(protocol('echo "$V"', { outcomes, stages }), { "lab.yaml": "require: []" });
    await json(folder, ["run"]);
    expect((await listed(folder)).withheld[0].message).toContain("a grader failed every trial");
  });

  test("once a study that missed its threshold has seen the arm crash", async () => {
    const script = '[ "$V" = new ] && exit 7; echo yes';
    const cases = `input\n${range(1, 12).join("\n")}\n`;
    const stages = [{ cases: "cases.csv", decide: { ok: { rule: "threshold", at_least: 0.6 } } }];
    const folder = await registered(protocol(script, { stages }), { "cases.csv": cases });
    await json(folder, ["run"]);
    write(folder, { "t.yaml": stringify(protocol(script, { id: "t", stages })) });
    expect((await json(folder, ["register", "t.yaml"])).warnings.map(({ code }) => code)).toContain("found-harmful");
  });
});
