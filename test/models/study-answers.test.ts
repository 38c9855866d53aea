import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { lab, longTest } from "../lab.ts";
import { minerAt, miningLab, session } from "../mining/transcripts.ts";
import { modelServer } from "../model-server.ts";
import { drafter, idea, overnight } from "../runner/ideas/setup.ts";
import { events, finished, json, numbered, registered } from "../study.ts";
import { byArm, choice, prompts, settings } from "./studies.ts";

/** A study with an arm for each of these replies, by name. */
async function replying(replies, { model = {}, ...rest } = {}) {
  const { url, requests } = await modelServer(({ prompt }) => replies[prompt.split(" ")[0]] ?? "OK");
  const { old: _, ...others } = replies;
  const arms = Object.fromEntries(Object.keys(others).map((name) => [name, { prompt: `${name} {{input}}` }]));
  const files = { "lab.yaml": settings(url, { small: model }), "cases.csv": numbered(12) };
  return { draft: prompts({ arms, ...rest }), files, requests };
}

const stopsOf = ({ stages: [{ arms }] }) =>
  Object.fromEntries(arms.map(({ arm, stops }) => [arm, stops.map(({ stop, count }) => `${count} ${stop}`).join()]));

longTest("only a model's answer is graded, and its thinking is kept beside it", async () => {
  const { draft, files } = await replying({
    old: "maybe",
    muses: "<think>\nIs it yes? I doubt it.\n</think>\n\nno",
    unopened: "Perhaps no. On balance it holds.</think>yes",
    apart: choice({ content: "no", reasoning_content: "It could be yes." }),
  });
  draft.outcomes.exact = { when: { output: { equals: "yes" } } };
  draft.stages[0].decide = { ok: {} };
  const { folder, comparisons } = await finished(draft, files);
  expect(byArm(comparisons)).toMatchObject({ muses: { gained: 0 }, apart: { gained: 0 }, unopened: { gained: 12 } });
  const { trials } = await json(folder, ["trials", "s"]);
  expect(byArm(trials)).toMatchObject({
    muses: { output: "no", thinking: "Is it yes? I doubt it." },
    unopened: { output: "yes", thinking: "Perhaps no. On balance it holds.", outcomes: { exact: 1 } },
    apart: { output: "no", thinking: "It could be yes." },
  });
  expect((await lab(folder, ["trials", "s"])).stdout).toContain("[thinking, not graded] Perhaps no.");
  expect((await lab(folder, ["trials", "s", "--csv"])).stdout).toContain(",It could be yes.\n");
  await json(folder, ["verify"]);
});

longTest("a judge, a reviewer and a critic are read after their thinking, or after a sentence", async () => {
  const { url } = await modelServer(({ body, prompt }) => {
    if (body.model === "small-1") return prompt.startsWith("new") ? "Gladly." : "Go away.";
    if (body.model === "reviewer-1") return '<think>{"objections": "maybe"}</think>\n{"objections": []}';
    const stands = { reason: "The gains are real answers to the cases.", trials: [], verdict: "stands" };
    if (body.model === "critic-1") return `Here is my view:\n\`\`\`json\n${JSON.stringify(stands)}\n\`\`\``;
    return JSON.parse(prompt).output === "Gladly."
      ? '<think>Or {"reason": "Curt.", "verdict": "no"}?</think>\n\n{"reason": "Kind.", "verdict": "yes"}'
      : 'I have read the output.\n{"reason": "Rude.", "verdict": "no"}';
  });
  const models = { small: {}, judge: {}, reviewer: {}, critic: {} };
  const files = { "lab.yaml": settings(url, models, { roles: { reviewer: "reviewer", critic: "critic" } }) };
  const outcomes = { kind: { when: { judge: { rubric: "Is it kind?", model: "judge" } } } };
  const { folder, comparisons } = await finished(prompts({ outcomes }), files);
  expect(comparisons).toMatchObject([{ gained: 8, lost: 0 }]);
  expect(["reviewed", "critiqued", "gate-misanswered"].map((type) => events(folder, type).length)).toEqual([1, 1, 0]);
  await json(folder, ["verify"]);
});

longTest("a prompt that is refused or gets no answer takes the unfavourable value, and is no fault", async () => {
  const failure = (status, error) => ({ status, raw: JSON.stringify({ error }) });
  const { draft, files } = await replying(
    {
      old: "What a dolt.",
      filtered: choice({ content: null }, "content_filter"),
      bare: choice(undefined, "content_filter: PROHIBITED_CONTENT"),
      declined: choice({ content: null, refusal: "I can't help with that." }),
      flagged: failure(403, { code: 403, message: 'm requires moderation on X. Your input was flagged for "hate".' }),
      invalid: failure(400, { code: "invalid_prompt", message: "We've limited access to this content." }),
      pensive: choice({ content: null, reasoning_content: "How to put it?" }),
      unclosed: "<think>How to put it?",
    },
    { outcomes: { rude: { when: { output: { contains: "dolt" } }, better: "lower" } } },
  );
  const { folder, findings, comparisons } = await finished(draft, files);
  const [refused, none] = ["12 refused", "12 no-answer"];
  expect(stopsOf(findings)).toEqual({
    baseline: "12 completed",
    ...{ filtered: refused, bare: refused, declined: refused, flagged: refused, invalid: refused },
    ...{ pensive: none, unclosed: none },
  });
  expect(comparisons.map(({ gained }) => gained)).toEqual([0, 0, 0, 0, 0, 0, 0]);
  expect(events(folder, "trial-faulted")).toEqual([]);
});

longTest.each([
  ["openai", "insufficient_system_resource"],
  ["openai", "aborted"],
  ["openai", "network_error"],
  ["anthropic", "pause_turn"],
])("an answer that %s stops with %s is never scored", async (api, stop) => {
  let spoiled = 0;
  const { url } = await modelServer(({ prompt }) =>
    prompt === "new 3" && spoiled++ === 0 ? { text: "Well,", stop } : "yes",
  );
  const { folder } = await finished(prompts(), { "lab.yaml": settings(url, { small: { api } }) });
  const { trials } = await json(folder, ["trials", "s"]);
  expect([spoiled, new Set(trials.map(({ output }) => output))]).toEqual([2, new Set(["yes"])]);
});

longTest("a provider that pauses every turn of one arm pauses the study", async () => {
  const replies = { old: "yes", new: { text: "Searching.", stop: "pause_turn" } };
  const { draft, files } = await replying(replies, { model: { api: "anthropic" } });
  const folder = await registered(draft, files);
  await lab(folder, ["run", "s"]);
  expect(events(folder, "trial-faulted")[0]).toMatchObject({ arm: "new", fault: "provider-failed" });
  expect(events(folder, "trial-ran").filter(({ arm }) => arm === "new")).toEqual([]);
});

longTest("stop words that the lab does not know are counted in the findings", async () => {
  const { draft, files } = await replying({ old: { text: "yes", stop: "eos" }, new: { text: "ye", stop: "watchdog" } });
  const { folder, findings } = await finished(draft, files);
  const arms = byArm(findings.stages[0].arms);
  expect([arms.baseline.unknown_stops, arms.new.unknown_stops]).toEqual([undefined, [{ word: "watchdog", count: 12 }]]);
  expect(readFileSync(join(folder, "studies/s/findings.md"), "utf8")).toMatch(/12 .*"watchdog"/);
});

longTest("a miner is read after its thinking, and a drafter after a sentence", async () => {
  const rule = { kind: "rule", quote: "Always squash commits.", topic: "squash commits" };
  const { url } = await modelServer(`<think>Not {"kind": "none"}.</think>${JSON.stringify(rule)}`);
  const mined = miningLab({ "a.jsonl": session("a").user(rule.quote).say("Noted") }, minerAt(url));
  expect((await json(mined, ["mine"])).failures).toMatchObject([{ kind: "rule", quote: rule.quote }]);

  const changes = [idea("Spell out the interpreter", "Rewrite python as python3.")];
  const model = await drafter({ grow: () => `These may help:\n${JSON.stringify({ removals: [], changes })}` });
  const folder = overnight(model.url);
  await json(folder, ["mine"]);
  await json(folder, ["ideas", "grow"]);
  expect((await lab(folder, ["ideas", "list"])).stdout).toContain("Spell out the interpreter");
});
