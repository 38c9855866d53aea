import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { program } from "../../../cli/program.ts";
import { progressWords } from "../../../cli/views/plain.ts";
import { lab, main, noBubblewrap, root, scratch } from "../../lab.ts";
import { json, protocol, registered, withoutBubblewrap } from "../../study.ts";

test("the starter protocol runs as it is, from any folder of its lab", async () => {
  const parent = scratch();
  await json(parent, ["init", "my lab"]);
  const folder = join(parent, "my lab/protocols");
  const checked = await json(folder, ["check", "starter.yaml"]);
  expect(checked).toMatchObject({ ok: true, trials: 60, warnings: noBubblewrap ? [{ code: "no-container" }] : [] });
  expect(await json(folder, ["register", "starter.yaml"])).toMatchObject({ study: "starter", hash: checked.hash });
  await json(folder, ["findings", "starter", "--expect", "helps"], 1);
  await json(folder, ["run"]);
  const findings = await json(folder, ["findings", "starter", "--expect", "helps"]);
  expect(findings.stages[0].comparisons).toMatchObject([{ pairs: 30, gained: 12, lost: 0, p: 2 ** -12 }]);
  expect((await json(folder, ["status"])).studies).toMatchObject([{ state: "ended", verdict: "helps" }]);
  const { readFindings } = await import(join(root, "dist/index.js"));
  expect(readFindings(join(parent, "my lab"), "starter")).toEqual(findings);
});

test("the demo runs both stages, and says that its cases are made up", async () => {
  const folder = scratch();
  const findings = await json(folder, ["demo"], 0, { TMPDIR: folder });
  expect(findings).toMatchObject({ verdict: "helps", stages: [{ id: "main" }, { id: "held-out", verdict: "helps" }] });
  expect(findings.limitations.join()).toContain("made up");
});

test("the doctor says what is missing, and how to fix it", async () => {
  const { checks } = await json(scratch({ "lab.yaml": "budgets: 1\n" }), ["doctor"], 1, withoutBubblewrap());
  // Which coding agents there are depends on the machine.
  expect(checks.filter(({ name }) => !/agent/.test(name))).toMatchObject([
    { name: "bubblewrap", state: "lacks", hint: expect.stringContaining("no user namespaces") },
    { name: "the process sandbox", state: "works" },
    { state: "lacks", hint: expect.stringContaining("DOCKER_HOST") },
    { name: "the lab", state: "fails", hint: 'Did you mean "budget"?' },
  ]);
});

test("every command's help has an example of that command", () => {
  const withActions = (command) => [command, ...command.commands.flatMap(withActions)].filter((each) => each.parent);
  for (const command of withActions(program("0"))) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(new RegExp(`Example:\\n  lab (\\w+ )?${command.name()}\\b`));
  }
});

test.each([
  [["stauts"], "usage"],
  [["run", "--jobs", "0"], "usage"],
  [["halt", "s"], "usage"],
  [["findings", "../s"], "unknown-study"],
  [["status", "--lab", "elsewhere"], "no-lab"],
])("lab %j is bad usage, in JSON too", async (args, code) => {
  const result = await lab(scratch({ "lab.yaml": "" }), [...args, "--json"]);
  expect(result).toMatchObject({ status: 2, stderr: "", json: { error: { code } } });
});

test("a terminal gets a live bar, and no outcome before the decision", async () => {
  const folder = await registered(protocol("sleep 0.1; [ $V = new ] && echo yes || echo no"));
  const { CI: _, ...env } = process.env;
  const command = `stty cols 100 rows 30; '${process.execPath}' '${main}' run --jobs 1`;
  const { stdout } = await promisify(execFile)("script", ["-qec", command, "/dev/null"], {
    cwd: folder,
    env: { ...env, TERM: "xterm" },
  });
  const [before, after] = stdout.split("is decided");
  expect(before).toMatch(/█.*░.* of 16 trials, about \d+ s left/);
  expect(before).not.toMatch(/yes|gained|helps/);
  expect(after).toContain("s: helps");
});

test("time left follows the pace since this runner took the stage up", () => {
  const clock = [0, 0, 60_000].values();
  const words = progressWords(() => clock.next().value);
  const progress = { study: "s", stage: "main", planned: 200, faults: 0 };
  expect(words({ ...progress, done: 90 })).toBe("s, stage main: 90 of 200 trials");
  expect(words({ ...progress, done: 100, faults: 2 })).toBe(
    "s, stage main: 100 of 200 trials, faults: 2, about 10 min left",
  );
});
