import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { Machine } from "../../../trials/sandboxes/machine.ts";
import { long, main } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { events, json, numbered, protocol, registered } from "../../study.ts";
import { answerOf, call, slowProvider } from "./providers.ts";

test("a trial that waits for a model gives up its core, but not its memory", async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const entered = (machine, megabytes) => {
    const shares = [];
    for (const _ of [1, 2, 3]) machine.enter(megabytes, stop.signal).then((share) => shares.push(share), vi.fn());
    return shares;
  };
  const options = { cores: 1, overcommits: true, defaultMegabytes: 0 };
  const machines = [new Machine(options), new Machine(options), new Machine({ ...options, overcommits: false })];
  const [small, huge, timed] = [entered(machines[0], 1), entered(machines[1], 2 ** 30), entered(machines[2], 1)];
  await vi.waitUntil(() => timed.length > 0);
  expect(machines.map(({ waiting }) => waiting)).toEqual([2, 2, 2]);
  for (const [first] of [small, huge, timed]) first.setWaiting(true);
  expect(machines.map(({ waiting }) => waiting)).toEqual([1, 2, 2]);
  for (const [first] of [huge, timed]) first.release();
  expect(machines.map(({ waiting }) => waiting)).toEqual([1, 1, 1]);
});

async function study(draft, url, cases, { models = { small: {} }, flags = [], status = 0 } = {}) {
  const folder = await registered(draft, { "lab.yaml": settings(url, models), "cases.csv": numbered(cases) });
  const { studies } = await json(folder, ["run", "s", ...flags], status);
  return { folder, ...studies[0], faults: events(folder, "trial-faulted") };
}

long("as fast as the provider allows (skipped without LAB_TEST_LONG)", () => {
  test("with no flags, prompts fill the provider's slots, and few are refused", async () => {
    const { url, seen } = await slowProvider(600, { slots: 20 });
    const { verdict, faults } = await study(prompts(), url, 100);
    expect([verdict, faults, seen.most]).toEqual(["helps", [], 20]);
    expect(seen.refused).toBeLessThan(40);
  });

  test("agents that wait for a model are not limited by the cores", async () => {
    const { url, seen } = await slowProvider(1500);
    const draft = protocol(`${call("$V")}; echo yes`, { baseline: { model: "small" }, contained: false });
    expect((await study(draft, url, 16)).faults).toEqual([]);
    expect(seen.most).toBeGreaterThan(4);
  });

  test("a judge's examples are asked together, and each counts once", async () => {
    const { url, seen } = await slowProvider(400, { answer: () => '{"reason": "Fine.", "verdict": "yes"}' });
    const rows = Array.from({ length: 30 }, (_, at) => `${at},text ${at},${at % 3 === 0 ? "yes" : "no"}`);
    const judge = { rubric: "Is it fine?", model: "small", examples: "examples.csv", agreement: 0.9 };
    const folder = await registered(protocol("echo $n", { contained: false, outcomes: { ok: { when: { judge } } } }), {
      "lab.yaml": settings(url),
      "cases.csv": numbered(20),
      "examples.csv": ["input,output,answer", ...rows].join("\n"),
    });
    await json(folder, ["run", "s"], 1);
    expect(events(folder, "judge-measured")).toMatchObject([{ agreed: 10, examples: 30 }]);
    expect(seen.most).toBeGreaterThan(2);
  });

  test("nor are judges", async () => {
    const { url, seen } = await slowProvider(800, { answer: () => '{"reason": "Fine.", "verdict": "yes"}' });
    const outcomes = { ok: { when: { judge: { rubric: "Is it fine?", model: "small" } } } };
    await study(protocol("echo $n", { contained: false, outcomes }), url, 20);
    expect(seen.most).toBeGreaterThan(4);
  });

  test.each([
    ["`--jobs`", { small: {}, warm: {} }, ["--jobs", "3"]],
    ["`concurrency`, for both aliases of a model,", { small: { concurrency: 3 }, warm: {} }, []],
  ])("%s is a cap", async (_, { small, warm }, flags) => {
    const { url, seen } = await slowProvider(200);
    const models = { small, warm: { ...warm, name: "small-1", parameters: { temperature: 1 } } };
    await study(prompts({ arms: { new: { model: "warm" } } }), url, 20, { models, flags });
    expect(seen.most).toBe(3);
  });

  test("429s with no retry-after, for longer than four attempts last, slow the study down, and it finishes", async () => {
    const accepted = [];
    const { url } = await modelServer((request) => {
      if (accepted.filter((at) => Date.now() - at < 4500).length >= 30) return { status: 429 };
      accepted.push(Date.now());
      return answerOf(request);
    });
    const { verdict, faults } = await study(prompts(), url, 28);
    expect([verdict, faults, accepted.length]).toEqual(["helps", [], 56]);
  });

  test("a budget is overshot by at most one call, however many slots the provider has", async () => {
    const { url, requests, seen } = await slowProvider(300);
    const models = { small: { price: { input: 0, output: 2000 } } };
    const { pause } = await study(prompts({ budget: { study: 0.8 } }), url, 200, { models, status: 1 });
    expect(pause.code).toBe("budget-spent");
    expect(requests.length).toBeOneOf([80, 81]);
    expect(seen.most).toBeGreaterThan(4);
  });

  test("a wrong model name pauses a large study after a few calls", async () => {
    const { url, requests } = await modelServer({ status: 404, error: "model_not_found" });
    expect((await study(prompts(), url, 500, { status: 3 })).pause.code).toBe("provider-failed");
    expect(requests.length).toBeLessThan(30);
  });

  test.skipIf(process.platform !== "linux")(
    "`--jobs 200` works under `ulimit -n 200`, and says why it runs fewer",
    async () => {
      const draft = protocol("sleep 0.05; echo $n >&2; echo yes", { contained: false });
      const folder = await registered(draft, { "cases.csv": numbered(100) });
      const command = ["-c", 'ulimit -n 200 && exec "$@"', "sh", process.execPath, main, "run", "s", "--jobs", "200"];
      const { stderr } = await promisify(execFile)("sh", command, { cwd: folder });
      expect(stderr).toContain("`ulimit -n` allows 200 open files");
      expect([events(folder, "trial-ran").length, events(folder, "trial-faulted")]).toEqual([200, []]);
    },
  );
});
