import { appendFileSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lab, long, start } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { allText, byArm, chat, prompts, settings } from "../../models/studies.ts";
import { gatedLab, refuting } from "../../runner/gates/gated.ts";
import { runner, server, setWorkers, withServer, worker } from "../../runner/workers/fleet.ts";
import {
  events,
  finished,
  json,
  labWith,
  numbered,
  protocol,
  registered,
  until,
  withoutBubblewrap,
} from "../../study.ts";
import { repair, repairFiles } from "./studies.ts";

const trialsOf = async (folder, id) => byArm((await json(folder, ["trials", "s", "--case", id])).trials);
const pilot = (outcome = "fixed") => [{ role: "pilot", cases: "cases.csv", decide: { [outcome]: { rule: "helps" } } }];
const judged = (reason, verdict) => JSON.stringify({ reason, verdict });

long("a trial's evidence", () => {
  test("tells a lost pair's sides apart, is shown where both arms failed, and is verified", async () => {
    const setup = "echo built >made-by-setup";
    const { folder } = await finished(repair(undefined, { baseline: { setup } }), repairFiles());
    const { stdout } = await lab(folder, ["trials", "s"]);
    expect(stdout).toMatch(/^lost: .*"2"[\s\S]*?\[diff of 1 file\] +\| +\[diff: no file changed\]/);
    expect(stdout).toMatch(
      /\+total = 2[\s\S]*both failed: stage main, case "3"[\s\S]*?FAILED test_total: got total = 3/,
    );
    expect(stdout).toContain("Both arms failed 3 cases: ");
    const all = await json(folder, ["trials", "s"]);
    expect(all.both_failed.map(({ arm }) => arm.case).sort()).toEqual(["3", "4", "5"]);

    const { baseline, new: arm } = await trialsOf(folder, "3");
    expect(baseline.diff).toBe("");
    expect(arm.diff).toBe(
      "diff --git a/shop.py b/shop.py\n--- a/shop.py\n+++ b/shop.py\n@@ -1,1 +1,1 @@\n-total = 1\n+total = 3\n",
    );
    const text = "FAILED test_total: got total = 3";
    expect(arm.notes).toEqual([
      { outcome: "fixed", by: "grader", name: "sh hidden.sh", result: "exit status 1", text },
    ]);
    expect((await lab(folder, ["trials", "s", "--case", "3"])).stdout).toContain(
      `    +total = 3\n  grader of fixed (sh hidden.sh): exit status 1\n    ${text}\n`,
    );
    expect((await json(folder, ["trials", "s", "--case", "9"], 2)).error.message).toBe('"s" has no case "9".');

    expect((await lab(folder, ["verify"])).stdout).not.toMatch(/No log names/);
    const { notes } = events(folder, "trial-graded").find((each) => each.case === "3" && each.arm === "new");
    for (const file of [arm.diff_file, `studies/s/outputs/${notes.slice(7)}`]) appendFileSync(join(folder, file), " ");
    const verified = await lab(folder, ["verify"]);
    expect(verified.status).toBe(1);
    expect(verified.stdout + verified.stderr).toMatch(/The diff of case "3" in arm "new"[\s\S]*notes on case "3"/);
  });

  test("is kept after a crash, a time-out and a grader's error, masked, and stays text", async () => {
    const script = `printf '%s \\033[2J\\n' "$TOKEN" >shop.py; case $n in 1) exit 3 ;; 2) sleep 60 ;; esac`;
    const arms = { new: { env: { V: "new" }, limits: { seconds: 2 }, bundle: "Only this arm meets the clock." } };
    const draft = repair(`[ $V = old ] && exit; ${script}`, {
      baseline: { secrets: ["TOKEN"] },
      arms,
      stages: pilot(),
    });
    const hidden = "grep -q total shop.py && exit 0; seq 20000; cat shop.py >&2; exit 2";
    const { folder } = await finished(draft, { ...repairFiles(3), "hidden.sh": hidden }, { TOKEN: "hunter2-Zq8xW4" });
    const runs = await Promise.all(["1", "2", "3"].map(async (id) => (await trialsOf(folder, id)).new));
    expect(runs.map(({ stop }) => stop.split(" ")[0])).toEqual(["crashed", "out-of-time", "ungradable"]);
    for (const { diff } of runs) expect(diff).toContain("+[secret TOKEN] \x1b[2J");
    expect(runs[2].notes).toMatchObject([{ result: "exit status 2" }]);
    expect(runs[2].notes[0].text).toMatch(/^1\n2\n[\s\S]{7000,9000}left out[\s\S]{7000,9000}20000\n\[secret TOKEN\]/);
    expect(allText(join(folder, "studies"))).not.toContain("hunter2");
    for (const more of [[], ["--case", "3"]]) {
      const { stdout } = await lab(folder, ["trials", "s", ...more]);
      expect([stdout.includes("\x1b"), stdout.includes("\\u001b[2J")]).toEqual([false, true]);
    }
  });

  test("of a sequence has each trial's own changes, and none of a grader's", async () => {
    const stages = [{ ...pilot()[0], sequence: "group" }];
    const draft = repair("echo $n >>log", { stages, outcomes: { fixed: { when: { run: "echo graded >>log" } } } });
    const { folder } = await finished(draft, { "cases.csv": numbered(2, () => ({ group: "a" })) });
    expect((await trialsOf(folder, "2")).new.diff).toBe(
      "diff --git a/log b/log\n--- a/log\n+++ b/log\n@@ -1,2 +1,3 @@\n 1\n graded\n+2\n",
    );
  });

  test("that can't be taken changes no result", async () => {
    const draft = protocol("chmod 000 .; rm -rf ../work; echo yes", { stages: pilot("ok") });
    const { folder } = await finished(
      { ...draft, contained: false },
      { "cases.csv": numbered(1) },
      withoutBubblewrap(),
    );
    expect((await trialsOf(folder, "1")).new).toMatchObject({
      outcomes: { ok: 1 },
      attempts: 1,
      diff: expect.stringContaining("[No diff could be taken: the working folder is gone"),
    });
  });

  test("is withheld until its stage is decided", async () => {
    const script = `[ $V$n = new3 ] && sleep 600; echo CHANGED >shop.py`;
    const folder = await registered(repair(script), repairFiles());
    const { child, done } = start(folder, ["run", "s", "--jobs", "2"]);
    await until(() => events(folder, "trial-graded").length > 0).finally(() => child.kill());
    await done;
    const [{ case: id }] = events(folder, "trial-graded");
    const views = async () => {
      const forms = [[], ["--json"], ["--csv"], ["--case", id], ["--case", id, "--json"]];
      const printed = await Promise.all(forms.map((form) => lab(folder, ["trials", "s", ...form])));
      await json(folder, ["report", "s"]);
      return [...printed.map(({ stdout }) => stdout), readFileSync(join(folder, "s.html"), "utf8")].join();
    };
    expect(await views()).not.toMatch(/CHANGED|FAILED|diff_file/);
    await json(folder, ["halt", "s", "--reason", "It hangs."]);
    expect(await views()).toMatch(/\+CHANGED[\s\S]*FAILED/);
  });

  test("has a judge's reason, and both of a preference, until an amendment outdates it", async () => {
    const model = await modelServer(({ body, prompt }) => {
      if (body.model === "small-1") return prompt;
      const { output, a } = JSON.parse(prompt);
      return output ? judged(`It says ${output}.`, "no") : judged(`First is ${a}.`, a.startsWith("new") ? "a" : "b");
    });
    const judge = { rubric: "Is it good?", model: "judge" };
    const outcomes = { ok: { when: { judge } }, nicer: { prefer: judge } };
    const draft = prompts({ outcomes, stages: pilot("ok") });
    const files = { "lab.yaml": settings(model.url, { small: {}, judge: {} }), "cases.csv": numbered(1) };
    const { folder } = await finished(draft, files);
    const said = async () => (await trialsOf(folder, "1")).new.notes.map(({ result, text }) => `${result}: ${text}`);
    const preferences = [
      'prefers this output (this one was "a"): First is new 1.',
      'prefers this output (this one was "b"): First is old 1.',
    ];
    expect(await said()).toEqual([...preferences, "no: It says new 1."]);

    const amended = labWith({ ...draft, outcomes: { ...outcomes, ok: { when: { output: { contains: "new" } } } } });
    appendFileSync(join(folder, "amended.yaml"), readFileSync(join(amended, "study.yaml")));
    await json(folder, ["amend", "s", "amended.yaml", "--reason", "No judge is needed."]);
    await json(folder, ["run", "s"]);
    expect(await said()).toEqual(preferences);
  });

  test("goes to the critic within its budget", async () => {
    const script = "sh chat.sh small-1 go; [ $V = old ] || { echo 'total = 2' >shop.py; seq 30000 >numbers; }";
    const says = { critic: refuting(["main/1"]), small: { tools: [{ name: "Edit", input: { file: "shop.py" } }] } };
    const draft = repair(script, { baseline: { model: "small", files: ["chat.sh"] } });
    const { folder, asked } = await gatedLab({ critic: "critic" }, says, draft, { ...repairFiles(8), "chat.sh": chat });
    await json(folder, ["register", "study.yaml"]);
    expect((await json(folder, ["run", "s"])).studies).toMatchObject([{ verdict: "refuted" }]);
    const [prompt] = asked("critic");
    expect(prompt.length).toBeLessThan(120_100);
    expect(JSON.parse(prompt).pairs).toHaveLength(8);
    expect(JSON.parse(prompt).pairs[0].trials).toMatchObject({
      baseline: { diff: "No file changed.", graders: expect.stringContaining("FAILED test_total") },
      new: { diff: expect.stringContaining("+total = 2"), tool_calls: 'Edit {"file":"shop.py"}' },
    });
  });

  test("of `lab check --try` is a short transcript, the diff and the grader's output", async () => {
    const model = await modelServer((_, index) => ({ tools: [{ name: "Bash", input: { command: `step ${index}` } }] }));
    const script = "for n in $(seq 15); do sh chat.sh small-1 Repair >/dev/null; done; echo 'total = 3' >shop.py";
    const draft = repair(script, { baseline: { model: "small", files: ["chat.sh"] } });
    const folder = labWith(draft, { ...repairFiles(), "chat.sh": chat, "lab.yaml": settings(model.url) });
    const { stdout } = await lab(folder, ["check", "study.yaml", "--try"]);
    expect(stdout).toMatch(
      /Transcript, 16 turns:\n {4}user: Repair\n {4}model small calls Bash: \{ "command": "step 0" \}/,
    );
    expect(stdout).toMatch(
      /\[… 4 more …\][\s\S]*Diff of 1 file\n +shop.py:\n +-total = 1\n +\+total = 3\n.*\n +FAILED/,
    );
  });

  test("of an agent that resends one growing message 100 times takes linear space", async () => {
    const model = await modelServer("Go on.");
    const agent = `let content = "";
      for (let turn = 0; turn < 100; turn++) {
        content += \`Step \${turn}: \${Array.from({ length: 100 }, Math.random).join(" ")}\\n\`;
        const body = JSON.stringify({ model: "small-1", messages: [{ role: "user", content }] });
        const headers = { authorization: \`Bearer \${process.env.OPENAI_API_KEY}\` };
        await (await fetch(\`\${process.env.OPENAI_BASE_URL}/chat/completions\`, { method: "POST", headers, body })).text();
      }`;
    const baseline = { model: "small", files: ["agent.mjs"], limits: { calls: 100 } };
    const draft = protocol("[ $V = old ] || node agent.mjs", { baseline, stages: pilot("ok") });
    const files = { "agent.mjs": agent, "lab.yaml": settings(model.url), "cases.csv": numbered(1) };
    const { folder } = await finished(draft, files);
    const { calls_file, transcript } = (await trialsOf(folder, "1")).new;
    const conversation = model.requests[99].prompt.length;
    expect(statSync(join(folder, calls_file)).size).toBeLessThan(1.5 * conversation);
    expect(transcript.at(-2).text).toMatch(/^\[… as before …\]\s*Step 99: /);
    await json(folder, ["verify"]);
  });
});

withServer("a worker", () => {
  test("sends its trials' evidence", async () => {
    const { url } = await server();
    await worker(url);
    const folder = await registered(repair(), repairFiles());
    setWorkers(folder, url);
    await runner(folder).ended();
    expect(events(folder, "trial-ran").every((run) => run.worker)).toBe(true);
    const { diff, notes } = (await trialsOf(folder, "3")).new;
    expect([diff, notes[0].text]).toEqual([expect.stringContaining("+total = 3"), "FAILED test_total: got total = 3"]);
    await json(folder, ["verify"]);
  });
});
