import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { longTest } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { events, finished, json, labWith, numbered, protocol, registered } from "../study.ts";
import { allText, byArm, chat, settings } from "./studies.ts";

const said = { ok: { when: { output: { contains: "yes" } } } };

longTest("a command calls models by role and in steps, without the key, and outcomes read the record", async () => {
  const key = "real-key-0123456789abcdef";
  const { url, requests } = await modelServer(({ body, prompt }) => {
    if (body.model === "critic-1") return `I was sent ${key}`;
    return prompt.includes("Take notes")
      ? { tools: [{ name: "save", input: { note: prompt.slice(-1), said: 'a "b"' } }] }
      : "Done.";
  });
  const run = [
    'read n; echo $n > kept; echo "$HINT" > ~/hint; env; cat /proc/self/environ; sh chat.sh $LAB_MODEL_CRITIC look',
    'sh chat.sh $LAB_MODEL "$(cat ~/hint) $(cat kept)" > /dev/null && echo finished',
  ];
  const draft = {
    id: "s",
    baseline: { run, files: ["chat.sh"], model: { default: "small", critic: "critic" }, env: { HINT: "Work" } },
    arms: { told: { env: { HINT: "Take notes" } }, misspelt: { env: { HNT: "Take notes" } } },
    active: { request: { contains: "Take notes" } },
    outcomes: {
      saved: { when: { tool: { name: "save", input: { json: "note", equals: "{{id}}" } } } },
      quoted: { when: { tool: { name: "save", input: { contains: '"b"' } } } },
    },
    stages: [{ cases: "cases.csv", decide: { saved: {} } }],
  };
  const models = { small: { key_env: "REAL_KEY" }, critic: { key_env: "REAL_KEY" } };
  const files = { "lab.yaml": settings(url, models), "chat.sh": chat, "cases.csv": numbered(6) };
  const { folder, findings, comparisons } = await finished(draft, files, { REAL_KEY: key });

  expect(byArm(comparisons)).toMatchObject({
    told: { gained: 6, verdict: "helps" },
    misspelt: { verdict: "inconclusive", reason: "inactive" },
  });
  expect(byArm(findings.stages[0].arms)).toMatchObject({
    told: { activity: { active: 6, trials: 6 }, tokens: 6 * 2 * 15, others: [{ outcome: "quoted", mean: 1 }] },
    misspelt: { activity: { active: 0, trials: 6 } },
  });
  expect(findings.warnings.join()).toContain('"misspelt" and "baseline" gave identical output');
  expect(findings.stages[0].conditions.answered).toEqual({ small: "small-1", critic: "critic-1" });

  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${key}`]));
  const stored = allText(folder);
  expect(stored).toContain("I was sent");
  expect(stored).not.toContain(key);
  // Each trial printed its variables: each had a key of its own, and none had the real one, even masked.
  expect(new Set(stored.match(/^OPENAI_API_KEY=lab-\w+$/gm)).size).toBe(18);
  expect(stored).not.toContain("REAL_KEY=");
  await json(folder, ["verify"]);
});

longTest("limits on calls, tokens and dollars are the subject's, even if it ends well", async () => {
  const { url } = await modelServer("yes");
  const draft = protocol("sh chat.sh $LAB_MODEL one; sh chat.sh $LAB_MODEL two; echo yes", {
    baseline: { model: "small", files: ["chat.sh"] },
    arms: {
      calls: { limits: { calls: 1 } },
      tokens: { limits: { tokens: 29 } },
      dollars: { limits: { dollars: 0.015 } },
      enough: { limits: { calls: 2, tokens: 30, dollars: 0.02 }, bundle: "Each is met exactly." },
    },
    outcomes: said,
    stages: [{ cases: "cases.csv", decide: { ok: { rule: "threshold", at_least: 0.5, by: "estimate" } } }],
  });
  const { findings, comparisons } = await finished(draft, {
    "lab.yaml": settings(url, { small: { price: { input: 0, output: 2000 } } }),
    "chat.sh": chat,
    "cases.csv": numbered(2),
  });
  expect(byArm(findings.stages[0].arms)).toMatchObject({
    calls: { stops: [{ stop: "call-limit", count: 2 }], faults: [] },
    tokens: { stops: [{ stop: "token-limit", count: 2 }], faults: [] },
    dollars: { stops: [{ stop: "dollar-limit", count: 2 }], faults: [] },
    enough: { stops: [{ stop: "completed", count: 2 }] },
  });
  expect(comparisons.filter(({ verdict }) => verdict === "meets").map(({ arm }) => arm)).toEqual(["enough"]);
});

longTest(
  "a provider that runs out of credit pauses the study, and the crashes that it caused are not scored",
  async () => {
    let hasCredit = false;
    const { url } = await modelServer(({ prompt }, index) =>
      index < 2 || hasCredit ? (prompt === "new" ? "yes" : "no") : { status: 402, error: "Out of credit" },
    );
    const draft = protocol("sh chat.sh $LAB_MODEL $V", {
      baseline: { model: "small", files: ["chat.sh"] },
      outcomes: said,
    });
    const folder = await registered(draft, { "lab.yaml": settings(url), "chat.sh": chat });
    await json(folder, ["run", "s"], 3);
    expect(events(folder, "paused")).toMatchObject([
      { code: "provider-failed", message: expect.stringContaining("HTTP 402: Out of credit") },
    ]);
    expect(events(folder, "trial-ran").map(({ stop }) => stop)).toEqual(["completed", "completed"]);
    const [spoilt] = events(folder, "trial-spoilt");
    expect(readFileSync(join(folder, "studies/s/outputs", spoilt.calls.slice(7)), "utf8")).toContain("Out of credit");

    hasCredit = true;
    await json(folder, ["run", "s"]);
    const { stages } = await json(folder, ["findings", "s"]);
    expect(stages[0].comparisons).toMatchObject([{ pairs: 8, gained: 8, void: 0, verdict: "helps" }]);
    const [{ calls_file }] = (await json(folder, ["trials", "s"])).trials;
    expect(readFileSync(join(folder, calls_file), "utf8")).toContain("small-1");
  },
);

longTest("a call for a model that the protocol does not name stops the trial, and breaks the regime", async () => {
  const { url, requests } = await modelServer("yes");
  const draft = protocol("sh chat.sh large-1 hello; sh chat.sh $LAB_MODEL hello; echo yes", {
    baseline: { model: "small", files: ["chat.sh"] },
  });
  const folder = await registered(draft, { "lab.yaml": settings(url, { small: {}, large: {} }), "chat.sh": chat });
  await json(folder, ["run", "s"], 1);
  expect(events(folder, "paused")).toMatchObject([
    { code: "regime-broken", message: expect.stringMatching(/"large-1".*It names small-1/) },
  ]);
  expect([requests, events(folder, "trial-ran")]).toEqual([[], []]);
});

longTest(
  "check warns of a key passed as a secret, a limit out of reach, and a trial that called no model",
  async () => {
    const { url } = await modelServer();
    const draft = protocol("echo yes", {
      baseline: { model: "small", secrets: ["OPENAI_API_KEY"], limits: { tokens: 10 } },
      active: { request: { contains: "new" } },
    });
    const folder = labWith(draft, { "lab.yaml": settings(url, { small: { parameters: { max_tokens: 100 } } }) });
    const { warnings } = await json(folder, ["check", "study.yaml", "--try"], 0, {
      OPENAI_API_KEY: "a-long-enough-key",
    });
    expect(warnings.map(({ code }) => code)).toEqual(
      expect.arrayContaining(["model-key", "unreachable-limit", "model-unused", "inactive"]),
    );
  },
);
