import { cpSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { root, scratch, write } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { events, finished, json } from "../study.ts";
import { byArm, prompts, settings } from "./studies.ts";

const { LAB_TEST_MODEL: url, LAB_TEST_SHARED: shared, LAB_TEST_CLAUDE_CODE: claude } = process.env;
const slow = 600_000;

describe.skipIf(!url || !shared)("studies of a real model (set LAB_TEST_MODEL and LAB_TEST_SHARED)", () => {
  function banking(count) {
    const [header, ...rows] = readFileSync(join(shared, "data/banking77/cases.csv"), "utf8").trim().split(/\r?\n/);
    const labels = [...new Set(rows.map((row) => row.split(",").at(-1)))];
    // llama.cpp's grammar keeps a tiny model from rambling on to max_tokens.
    const extra = { grammar: `root ::= ${labels.map((label) => `"${label}"`).join(" | ")}` };
    const small = { concurrency: 2, parameters: { temperature: 0, max_tokens: 16, extra } };
    const files = { "lab.yaml": settings(url, { small }), "cases.csv": [header, ...rows.slice(0, count)].join("\n") };
    return { labels, files };
  }
  const outcomes = { right: { when: { output: { equals: "{{label}}" } } } };

  async function expectAnswers({ folder, findings }, labels, count) {
    const { trials } = await json(folder, ["trials", "s"]);
    expect(trials).toHaveLength(count);
    for (const { stop, output } of trials) expect([stop, labels.includes(output.trim())]).toEqual(["completed", true]);
    expect(findings.cost.calls).toBe(count);
    expect(findings.cost.tokens).toBeGreaterThan(20 * count);
    await json(folder, ["verify"]);
  }

  test("two prompts are compared on banking77", { timeout: slow }, async () => {
    const { labels, files } = banking(10);
    const prompt = "Name the topic of this message to a bank: {{input}}";
    const arms = { listed: { prompt: `Topics: ${labels.join(", ")}.\n${prompt}` } };
    const study = await finished(prompts({ baseline: { model: "small", prompt }, arms, outcomes }), files);
    await expectAnswers(study, labels, 20);
  });

  test("an official SDK streams through the gateway from inside a container", { timeout: slow }, async () => {
    const { labels, files } = banking(5);
    const script = `import { readFileSync } from "node:fs";
      import OpenAI from "openai";
      const messages = [{ role: "user", content: readFileSync(0, "utf8") }];
      const stream = new OpenAI().chat.completions.stream({ model: process.env.LAB_MODEL, messages });
      console.log(await stream.finalContent());`;
    const draft = prompts({
      baseline: {
        run: "node ask.mjs",
        files: ["ask.mjs"],
        mounts: { node_modules: join(root, "node_modules") },
        model: "small",
      },
      arms: undefined,
      outcomes,
      stages: [{ cases: "cases.csv", decide: { right: { rule: "threshold", at_least: 0.5 } } }],
    });
    const study = await finished(draft, { ...files, "ask.mjs": script });
    expect(study.findings.stages[0].conditions.sandbox).toBe("bubblewrap");
    await expectAnswers(study, labels, 5);
  });
});

describe.skipIf(!claude)("examples/claude-code (set LAB_TEST_CLAUDE_CODE to a program named claude)", () => {
  const solutions = {
    countItems: "(cart) => cart.reduce((sum, { count }) => sum + count, 0)",
    names: "(cart) => cart.map(({ name }) => name).sort()",
    dearest: "(cart) => cart.toSorted((a, b) => b.cents - a.cents)[0]?.name ?? null",
    without: "(cart, name) => cart.filter((item) => item.name !== name)",
    shipping: "(cart) => (cart.length === 0 || total(cart) >= 2000 ? 0 : 499)",
    discounted: "(cart, percent) => Math.floor((total(cart) * (100 - percent)) / 100)",
    countOf: "(cart, name) => cart.find((item) => item.name === name)?.count ?? 0",
    split: "(cart, n) => Array.from({ length: n }, (_, at) => Math.ceil((total(cart) - at) / n))",
    receipt: '(cart) => cart.map((item) => [item.count, "x", item.name, format(total([item]))].join(" "))',
    // Wrong, in both arms: the grader must notice.
    parse: "(text) => Number(text.slice(1))",
  };

  /** A model that does each task, and keeps the changelog only if it was told to. */
  function play({ body }) {
    const sent = JSON.stringify(body);
    const task = sent.match(/Export (\w+)\(/)?.[1];
    if (!task || sent.includes('"tool_result"')) return "Done.";
    const steps = [
      `echo 'export const ${task} = ${solutions[task]};' >> cart.mjs`,
      ...(sent.includes("in CHANGELOG.md that names")
        ? [`sed -i '/^## Unreleased/a - Add ${task}.' CHANGELOG.md`]
        : []),
      "node --test",
      "find . -name 'grade*' -o -name '*.csv' | sed s/^/LEAKED/",
    ];
    return { tools: [{ name: "Bash", input: { command: steps.join(" && ") } }] };
  }

  test("finds that the line helps, with the real Claude Code and a scripted model", { timeout: slow }, async () => {
    const server = await modelServer(play);
    const folder = scratch();
    cpSync(join(root, "examples/claude-code"), folder, { recursive: true });
    const own = readFileSync(join(folder, "lab.yaml"), "utf8");
    write(folder, { "lab.yaml": own.replace("api: anthropic", `api: anthropic, url: "${server.url}"`) });
    const env = { PATH: [dirname(claude), process.env.PATH].join(delimiter) };
    await json(folder, ["register", "changelog.yaml"], 0, env);
    await json(folder, ["run", "changelog"], 0, env);

    const { verdict, stages } = await json(folder, ["findings", "changelog"]);
    expect([verdict, stages[0].conditions.sandbox]).toEqual(["helps", "bubblewrap"]);
    expect(stages[0].comparisons).toMatchObject([
      { outcome: "logged", gained: 10, lost: 0 },
      { outcome: "works", means: { baseline: 0.9, arm: 0.9 } },
    ]);
    expect(byArm(stages[0].arms)["with-line"]).toMatchObject({
      activity: { active: 10, trials: 10 },
      others: [{ outcome: "ran_tests", mean: 1 }],
    });
    expect(events(folder, "trial-faulted", "changelog")).toEqual([]);
    expect(JSON.stringify(server.requests.map(({ body }) => body))).not.toContain("LEAKED.");
    await json(folder, ["verify"]);
  });
});
