import { readFileSync } from "node:fs";
import { join } from "node:path";
import { main, numbers } from "../trials/common.mjs";
import { countPasses } from "../trials/peers.mjs";

const cases = (count) => ["input,target", ...numbers(count).map((at) => `case ${at},ok`)].join("\n");

const task = `
from inspect_ai import Task, task
from inspect_ai.dataset import csv_dataset
from inspect_ai.scorer import includes

@task
def bench():
    return Task(dataset=csv_dataset("cases.csv"), scorer=includes())
`;

/** Each makes `calls` calls with its default settings and grades them. Only `command` is timed. */
export const tools = {
  lab: {
    files: (url, calls) => ({
      "lab.yaml": JSON.stringify({ models: { m: { api: "openai", url, name: "m" } } }),
      "cases.csv": cases(calls / 2),
      "p.yaml": JSON.stringify({
        id: "bench",
        baseline: { model: "m", prompt: "old {{input}}" },
        arms: { other: { prompt: "new {{input}}" } },
        outcomes: { ok: { when: { output: { contains: "{{target}}" } } } },
        stages: [{ cases: "cases.csv" }],
      }),
    }),
    prepare: [process.execPath, main, "register", "p.yaml"],
    command: [process.execPath, main, "run"],
    count({ cwd }) {
      const lines = readFileSync(join(cwd, "studies/bench/record.jsonl"), "utf8").trim().split("\n");
      const events = lines.map((line) => JSON.parse(line));
      return {
        passed: events.filter(({ type, values }) => type === "trial-graded" && values.ok === 1).length,
        faults: events.filter(({ type }) => type === "trial-faulted").length,
      };
    },
  },
  "Inspect AI": {
    files: (_, calls) => ({ "cases.csv": cases(calls), "task.py": task }),
    command: "inspect eval task.py --model openai-api/bench/m --display none --log-dir logs".split(" "),
    count: async ({ run }) => ({ passed: Number(await run(["python", "-c", countPasses])) }),
  },
  promptfoo: {
    files: (url, calls) => ({
      "cases.csv": cases(calls),
      "promptfooconfig.json": JSON.stringify({
        prompts: ["{{input}}"],
        providers: [{ id: "openai:chat:m", config: { apiBaseUrl: url, apiKey: "none" } }],
        tests: "file://cases.csv",
        defaultTest: { assert: [{ type: "contains", value: "{{target}}" }] },
      }),
    }),
    command: "promptfoo eval --no-table --no-progress-bar".split(" "),
    count: ({ stdout }) => ({ passed: Number(stdout.match(/([\d,]+) passed/)?.[1].replaceAll(",", "")) }),
  },
};
