import { execFile } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { long, root } from "../../lab.ts";

function simulate(...args) {
  const script = join(root, "test/runner/faults/simulation/run.mjs");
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
