import { expect, test } from "vitest";
import { long } from "../lab.ts";
import { command, csv } from "./command.ts";
import { counts, range } from "./results.ts";

const json = JSON.stringify;

long("Harbor", () => {
  const timing = { started_at: "2030-01-01T09:00:00Z" };
  const good = { verifier_result: { rewards: { reward: 1 } }, environment_setup: timing, agent_execution: timing };
  const job = (name, trials, planned = trials.length) => ({
    [`${name}/result.json`]: json({ n_total_trials: planned, stats: {} }),
    ...Object.fromEntries(
      trials.map((trial, at) => [
        `${name}/t${at}/result.json`,
        json({ task_name: `t${at}`, agent_info: { name }, ...good, ...trial }),
      ]),
    ),
  });
  const zero = { verifier_result: { rewards: { reward: 0 } } };
  const step = (exception_info) => ({
    ...zero,
    agent_execution: null,
    step_results: [{ agent_execution: timing, exception_info }],
  });

  test.each([
    [
      "a container that never started",
      {
        verifier_result: null,
        agent_execution: null,
        exception_info: { exception_type: "RuntimeError", policy: { has_valid_reward: true } },
      },
    ],
    ["a rate limit in a step", step({ exception_type: "ApiRateLimitError", policy: { has_valid_reward: false } })],
    ["a rate limit from before policies", { ...zero, exception_info: { exception_type: "RateLimitError" } }],
  ])("%s is a fault", async (_, trial) => {
    const lab = command({
      ...job(
        "old",
        range(10, () => ({})),
      ),
      ...job(
        "new",
        range(10, (at) => (at < 7 ? trial : {})),
      ),
    });
    expect(await lab.first("old new")).toMatchObject({ verdict: "inconclusive", void: 7, lost: 0 });
  });

  test("an agent's own crash in a step is its error", async () => {
    const crash = step({ exception_type: "NonZeroAgentExitCodeError", policy: { has_valid_reward: true } });
    const lab = command({
      ...job(
        "old",
        range(8, () => ({})),
      ),
      ...job(
        "new",
        range(8, () => crash),
      ),
    });
    expect(await lab.first("old new")).toMatchObject({ verdict: "harms", void: 0, errors: { arm: 8 } });
  });

  test("trials that neither job reached are void", async () => {
    const lab = command({
      ...job(
        "old",
        range(8, () => zero),
        30,
      ),
      ...job(
        "new",
        range(8, () => ({})),
        30,
      ),
    });
    expect(await lab.first("old new")).toMatchObject({ gained: 8, void: 22, reason: "void-pairs" });
  });
});

long("promptfoo's CSV", () => {
  test.each([
    ["", "Long {{topic}}"],
    ["Reasoning,", "Long,\nand on two lines: {{topic}}"],
  ])("is read with %j and the prompt %j", async (extra, prompt) => {
    const head = (label) => `"[m] ${label}",${extra}Status,Score,Named Scores,Grader Reason,Comment`;
    const block = (status, tone) =>
      `"an answer,\nPASS",${extra && "hm,"}${status},${+(status === "PASS")}.00,"{""tone"":${tone}}",why,`;
    const r = csv(`Description,topic,${head("Short")},${head(prompt)}`, 12, (at) =>
      [`test ${at}`, `t${at}`, block(at < 3 ? "PASS" : "FAIL", 0.5), block(at ? "PASS" : "ERROR", 0.75)].join(),
    );
    const lab = command({ r });
    const found = await lab.first("r --baseline Short");
    expect([...counts(found), found.errors.arm, found.verdict]).toEqual([12, 9, 1, 1, "helps"]);
    const tone = await lab.first("r --baseline Short --score tone --better higher --drop-errors");
    expect(tone.means).toEqual({ baseline: 0.5, arm: 0.75 });
  });
});

long("HELM", () => {
  const item = (at, means, perturbation) => ({
    instance_id: `id${at}`,
    train_trial_index: 0,
    perturbation,
    stats: Object.entries(means).map(([name, mean]) => ({
      name: { name, split: "test", perturbation },
      count: 1,
      mean,
    })),
  });
  const run = (passes, tokens) =>
    json(
      range(10, (at) => [
        item(at, { num_output_tokens: tokens }),
        item(at, { exact_match: +(at < passes) }),
        item(at, { exact_match: 0 }, { name: "typos", computed_on: "perturbed" }),
      ]).flat(),
    );

  test("an instance's items are one trial, and a perturbed copy is no new case", async () => {
    const lab = command({ "a/per_instance_stats.json": run(2, 30), "b/per_instance_stats.json": run(9, 20) });
    const found = await lab.first("a/per_instance_stats.json b/per_instance_stats.json");
    expect(found).toMatchObject({ arm: "b", outcome: "exact_match", pairs: 10, gained: 7, lost: 0, repeats: 1 });
    expect((await lab.first("a b --pass exact_match,typos")).gained).toBe(0);
    expect((await lab.first("a b --score num_output_tokens --better lower")).effect).toBe(10);
  });
});
