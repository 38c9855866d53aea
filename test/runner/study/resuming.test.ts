import { appendFileSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { lab, longTest, scratch, start, write } from "../../lab.ts";
import { events, finished, json, numbered, protocol, registered, until } from "../../study.ts";
import { processesWith } from "../../trials/sandboxes/host.ts";

/** A study whose trials wait at a gate, which the test opens. */
async function gated() {
  const gate = scratch();
  const script = "until [ -e gate/open ]; do sleep 0.05; done; [ $V = new ] && echo yes || echo no";
  const folder = await registered(protocol(script, { baseline: { mounts: { gate } } }));
  const started = () => until(() => events(folder, "stage-started").length > 0);
  return { folder, started, open: () => write(gate, { open: "" }) };
}

longTest("killed, torn, edited at its sources and moved, a study ends as an unbroken one does", async () => {
  const draft = protocol("", { baseline: { run: "sh agent.sh", files: ["agent.sh"] } });
  const files = {
    "cases.csv": numbered(30),
    "agent.sh": "read n; sleep 0.04; [ $V = new ] && n=3 || n=2; [ $((LAB_SEED % 4)) -lt $n ] && echo yes || echo no",
  };
  const [unbroken, first] = await Promise.all([finished(draft, files), registered(draft, files)]);
  for (const trials of [3, 15]) {
    const runner = start(first, ["run", "--jobs", "2"]);
    await until(() => events(first, "trial-graded").length >= trials);
    runner.child.kill("SIGKILL");
    await runner.done;
  }
  expect(events(first, "concluded")).toEqual([]);
  appendFileSync(join(first, "studies/s/record.jsonl"), '{"type":"trial-ran","stage":"ma');
  const [header, ...rows] = files["cases.csv"].trim().split("\n");
  write(first, { "cases.csv": [header, ...rows.reverse()].join("\n"), "agent.sh": "echo no" });
  const folder = join(scratch(), "moved");
  renameSync(first, folder);

  expect((await json(folder, ["verify"])).studies[0].notes).toMatchObject([{ code: "torn-tail" }]);
  expect(await lab(folder, ["run", "--jobs", "3"])).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("torn"),
  });
  const findings = await json(folder, ["findings", "s"]);
  expect(findings.hash).toBe(unbroken.findings.hash);
  expect(findings.stages[0].comparisons).toEqual(unbroken.comparisons);
  expect(unbroken.comparisons[0].gained).toBeGreaterThan(0);
  expect(findings.deviations.map(({ kind }) => kind)).toEqual(["interruption", "torn-tail", "interruption"]);
  expect(events(folder, "trial-graded")).toHaveLength(60);
  await json(folder, ["verify"]);
});

longTest("of two runners one works and the other says so, and a deviation can be added meanwhile", async () => {
  const { folder, started, open } = await gated();
  const runner = start(folder, ["run"]);
  await started();
  expect(await lab(folder, ["run", "s"])).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("another runner"),
  });
  expect((await json(folder, ["tick"])).studies).toMatchObject([{ state: "busy" }]);
  await json(folder, ["deviation", "add", "s", "--reason", "The fan was replaced."]);
  expect((await json(folder, ["status"])).studies).toMatchObject([
    { state: "under-way", trials: { done: 0, planned: 16 } },
  ]);
  open();
  const { status, stderr } = await runner.done;
  expect(status).toBe(0);
  expect(stderr.split("is decided")[0]).not.toMatch(/yes|gained|helps/);
  expect(events(folder, "trial-ran")).toHaveLength(16);
  const [deviation] = (await json(folder, ["deviation"])).deviations;
  expect(deviation).toMatchObject({ study: "s", reason: "The fan was replaced.", by: expect.any(String) });
  expect(Date.parse(deviation.at)).not.toBeNaN();
  expect(readFileSync(join(folder, "studies/s/findings.md"), "utf8")).toContain("The fan was replaced.");
  await json(folder, ["verify"]);
});

longTest("a halt stops another process's trials, for good", async () => {
  const { folder, started } = await gated();
  const runner = start(folder, ["run", "--json"]);
  await started();
  await json(folder, ["halt", "s", "--reason", "Wrong cases."]);
  expect((await runner.done).json.studies).toMatchObject([{ verdict: "halted" }]);
  const findings = await json(folder, ["findings", "s"]);
  expect(findings).toMatchObject({ verdict: "halted", deviations: [{ kind: "halt", reason: "Wrong cases." }] });
  expect(findings.answer).toContain("not evidence");
  expect(events(folder, "trial-ran")).toEqual([]);
  expect((await json(folder, ["halt", "s", "--reason", "Again."], 1)).error.code).toBe("ended");
  await json(folder, ["verify"]);
});

longTest("the daemon ticks at once, and on SIGTERM scores no trial that it cut short", async () => {
  const { folder, started, open } = await gated();
  const first = start(folder, ["daemon"]);
  await started();
  first.child.kill("SIGTERM");
  expect((await first.done).status).toBe(0);
  expect(events(folder).map(({ type }) => type)).toEqual(["registered", "stage-started", "interrupted"]);

  open();
  const second = start(folder, ["daemon", "--json"]);
  await until(() => second.seen.stderr.includes("s: helps"));
  second.child.kill("SIGTERM");
  expect(await second.done).toMatchObject({ status: 0, json: { ticks: 1 } });
});

longTest("a trial that ran out of time while the runner was suspended is run again", async () => {
  const gate = scratch();
  const marker = `0.05${process.pid}`;
  const draft = protocol(`until [ -e gate/open ]; do sleep 0.05$PID; done; seq 60000 >&2; echo yes`, {
    baseline: { mounts: { gate }, limits: { seconds: 4 }, env: { V: "old", PID: String(process.pid) } },
    stages: [{ cases: "cases.csv", role: "pilot" }],
  });
  const folder = await registered(draft, { "cases.csv": numbered(1) });
  const runner = start(folder, ["run"]);
  await until(() => processesWith(marker).length > 0);
  runner.child.kill("SIGSTOP");
  write(gate, { open: "" });
  await sleep(4500);
  runner.child.kill("SIGCONT");
  expect((await runner.done).status).toBe(0);
  expect(events(folder, "trial-ran").map(({ stop }) => stop)).toEqual(["completed", "completed"]);
});
