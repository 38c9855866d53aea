import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { modelServer } from "../model-server.ts";
import { prompts, settings } from "../models/studies.ts";
import { events, json, numbered, registered, until } from "../study.ts";
import { comparisons, freePort, runner, server, setWorkers, withServer, worker } from "./fleet.ts";

// Each call costs a dollar at the lab's price, and nothing at a worker's.
const usage = { input: 1000, output: 0 };
const priced = { key_env: "KEY", price: { input: 1000, output: 0 } };
const dollars = (folder) => events(folder, "spent").reduce((sum, spent) => sum + spent.dollars, 0);

async function labAndWorkers(draft, model, aliases, rest = {}, files = {}) {
  const models = (own) => Object.fromEntries(aliases.map((alias) => [alias, own]));
  const yaml = settings(`http://127.0.0.1:${await freePort()}/v1`, models(priced), rest);
  const folder = await registered(draft, { "lab.yaml": yaml, ...files });
  const { url } = await server();
  setWorkers(folder, url);
  const join = (KEY) => worker(url, { yaml: settings(model.url, models({ key_env: "KEY" })), env: { KEY } });
  return { folder, workers: await Promise.all(["key-one", "key-two"].map(join)) };
}

withServer("workers that call models", () => {
  test("hold their own keys under one budget, and what they spent outlives a killed runner or worker", async () => {
    let [gate, open, waiting] = [undefined, undefined, 0];
    const shut = () => {
      waiting = 0;
      gate = new Promise((resolve) => {
        open = resolve;
      });
    };
    const model = await modelServer(async ({ prompt }) => {
      waiting++;
      await gate;
      return { text: prompt.startsWith("new") ? "yes" : "no", usage };
    });
    const { folder, workers } = await labAndWorkers(
      prompts(),
      model,
      ["small"],
      { budget: { month: 13 } },
      { "cases.csv": numbered(20) },
    );

    // Four calls are answered when their runner is dead.
    shut();
    const killed = runner(folder);
    await until(() => waiting === 4);
    await killed.stop();
    open();
    const { pause } = await runner(folder).ended(1);
    expect(pause.code).toBe("budget-spent");
    expect(dollars(folder)).toBe(model.requests.length);
    // The last call that the budget allows may have three others in flight.
    expect(model.requests.length).toBeGreaterThanOrEqual(13);
    expect(model.requests.length).toBeLessThanOrEqual(16);
    expect(new Set(model.requests.map(({ headers }) => headers.authorization))).toEqual(
      new Set(["Bearer key-one", "Bearer key-two"]),
    );

    // A worker is killed in its blocks' second arms: only its two calls in flight are forgotten.
    const file = join(folder, "lab.yaml");
    writeFileSync(file, readFileSync(file, "utf8").replace("month: 13", "month: 100"));
    shut();
    const run = runner(folder);
    await until(() => waiting === 4);
    const first = open;
    shut();
    first();
    await until(() => waiting === 4);
    await workers[0].stop();
    open();
    await run.ended();
    expect(dollars(folder)).toBe(model.requests.length - 2);
    expect(comparisons(folder)).toMatchObject([[{ pairs: 20, gained: 20, void: 0 }]]);
  });

  test("measure a judge, and ask it again about a stored output without running the subject again", async () => {
    let hasFailed = false;
    const model = await modelServer(({ prompt, body }) => {
      if (body.model === "small-1") return prompt.startsWith("new") ? `GOOD-${prompt}` : "BAD";
      if (!hasFailed && prompt.includes("GOOD-new 3")) {
        hasFailed = true;
        return "{}";
      }
      return JSON.stringify({ reason: "It says so.", verdict: prompt.includes("GOOD") ? "yes" : "no" });
    });
    const judge = { model: "judge", rubric: "Is it fine?", examples: "examples.csv", agreement: 0.9 };
    const files = { "examples.csv": "input,output,answer\n1,GOOD,yes\n2,BAD,no\n" };
    const { folder } = await labAndWorkers(
      prompts({ outcomes: { ok: { when: { judge } } } }),
      model,
      ["small", "judge"],
      {},
      files,
    );

    await runner(folder).ended();
    expect(events(folder, "judge-measured")).toMatchObject([{ agreed: 2, examples: 2 }]);
    expect(events(folder, "trial-faulted")).toMatchObject([{ case: "3", fault: "judge-failed", judging: true }]);
    expect(model.requests.filter(({ body }) => body.model === "small-1")).toHaveLength(16);
    expect(comparisons(folder)).toMatchObject([[{ pairs: 8, gained: 8, void: 0 }]]);
    await json(folder, ["verify"]);
  });
});
