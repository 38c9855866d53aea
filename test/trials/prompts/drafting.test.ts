import { expect } from "vitest";
import { longTest } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { settings } from "../../models/studies.ts";
import { drafter, edit, tickUntilIdle } from "../../runner/ideas/setup.ts";
import { json, labWith } from "../../study.ts";
import { isNew, jsonLines, study } from "./studies.ts";

longTest("the lab drafts a change to a system prompt that its template keeps in a file", async () => {
  const subject = await modelServer((request) => (isNew(request) ? "yes" : "no"));
  const model = await drafter({
    draft: () => edit("add", "Mind the new rules.", { part: "system" }),
    grow: () => ({ ideas: [] }),
  });
  const template = study({ baseline: { prompt: { file: "ask.txt" }, system: { file: "rules.txt" } }, arms: undefined });
  const rest = {
    roles: { drafter: "large" },
    drafting: { template: "study.yaml", may_change: { system: "The rules." } },
  };
  const folder = labWith(template, {
    "lab.yaml": settings(subject.url, { small: {}, large: { url: model.url } }, rest),
    "cases.jsonl": jsonLines(Array.from({ length: 30 }, (_, n) => ({ question: `q${n}`, expected: "yes" }))),
    "ask.txt": "Answer {{question}}",
    "rules.txt": "Be brief.\n",
  });
  const { id } = await json(folder, ["ideas", "add", "Mention the rules", "--prediction", "More are right"]);
  await tickUntilIdle(folder);
  const findings = await json(folder, ["findings", id]);
  expect([findings.arms[1].changes, findings.stages[0].comparisons[0].gained]).toEqual([["system"], 30]);
  expect(subject.requests.map(({ body }) => body.messages.map(({ content }) => content))).toContainEqual([
    "Be brief.\nMind the new rules.\n",
    "Answer q7",
  ]);
});
