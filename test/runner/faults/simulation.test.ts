import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { long, root } from "../../lab.ts";

const simulate = (...args) => runScript("run.mjs", args);
const verdicts = (...args) => runScript("verdicts.mjs", args);

function runScript(name, args) {
  const script = join(root, "test/runner/faults/simulation", name);
  return new Promise((resolve, reject) =>
    execFile(process.execPath, [script, ...args], (error, stdout) =>
      stdout ? resolve(JSON.parse(stdout)) : reject(error),
    ),
  );
}

long("the simulated runner", () => {
  test("loses no trial, counts none twice and reaches the same comparisons, whatever fails", async () => {
    const { failures, injected, ...run } = await simulate("--schedules", "50", "--every", "19");
    expect(failures).toEqual([]);
    expect(run).toMatchObject({ schedules: 50, verdict: "helps", trials: 28 });
    for (const count of Object.values(injected)) expect(count).toBeGreaterThan(0);
  }, 600_000);

  test("is caught on a disk that ignores syncs, and the seed replays the failure", async () => {
    const { failures } = await simulate("--schedules", "3", "--every", "100", "--lying-disk");
    const { seed, error } = failures.at(-1);
    expect(error).toContain("lost what was recorded");
    const replay = await simulate("--seed", String(seed), "--lying-disk");
    expect(replay.failures[0].error).toContain(error);
  });
});

long("simulated arms whose failures are random", () => {
  // At a true rate of 5%, 60 studies give more than 7 false passes once in a hundred seedings.
  const allowed = 7;

  test("pass falsely no more often than alpha allows, whatever the apparatus and amendments do", async () => {
    const { studies, passed, errors, trials, groups } = await verdicts("--studies", "60");
    expect([studies, errors]).toEqual([60, []]);
    expect(passed).toBeLessThanOrEqual(allowed);
    expect(Object.keys(trials)).toHaveLength(7);
    for (const kind of ["planned", "restart", "post-hoc"]) expect(groups).toHaveProperty([`amendment: ${kind}`]);
  }, 600_000);

  test("pass too often without the guard on one-sided faults", async () => {
    expect((await verdicts("--studies", "60", "--without-guard")).passed).toBeGreaterThan(allowed);
  }, 600_000);

  test("are handed off when their gain is real", async () => {
    const { studies, passed, errors } = await verdicts("--studies", "20", "--honest");
    expect([studies, errors]).toEqual([20, []]);
    // Fewer come once in fifty seedings at the least rate that is acceptable, 85%.
    expect(passed).toBeGreaterThanOrEqual(14);
  }, 600_000);
});
