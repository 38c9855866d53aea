import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { fieldChecks } from "../../../field/checks.ts";
import { lab, long, scratch, start, write } from "../../lab.ts";
import { events, json, labWith, protocol, until } from "../../study.ts";
import { labOf, read, recording, replicated, swap } from "./labs.ts";

long("hand-offs", () => {
  test("a host name in a fixture stops the hand-off, until the allow-list covers it", async () => {
    const hooks = { tracker: { command: recording("tracker.txt") }, notify: { command: recording("notices.txt") } };
    const settings = { require: [], leaks: { hosts: ["corp.example.com"] }, ...hooks };
    const folder = await labOf(swap(), settings, { "new.txt": "yes\nurl: https://db.corp.example.com/\n" });
    await json(folder, ["run"]);

    const stopped = await json(folder, ["handoff", "open", "s"], 1);
    expect(stopped.handoffs).toEqual([]);
    expect(stopped.leaks[0]).toMatchObject({ kind: "host", in: "handoffs/s/change.diff", text: "db.corp.example.com" });
    expect(existsSync(join(folder, "handoffs/s"))).toBe(false);
    expect(read(folder, "tracker.txt")).toBe("");
    expect(read(folder, "notices.txt")).toMatch(/^verdict\|.*s: helps\.[\s\S]*^handoff-stopped\|/m);
    for (const file of ["notices.txt", "archive/notices.jsonl", "handoffs/considered.jsonl"])
      expect(read(folder, file)).not.toContain("corp.example");

    const allow = [{ text: "db.corp.example.com", reason: "The tracker is ours." }];
    write(folder, { "lab.yaml": stringify({ ...settings, leaks: { ...settings.leaks, allow } }) });
    await json(folder, ["tick"]);
    expect(read(folder, "tracker.txt")).toMatch(/^opened\|Say yes\|\n# Say yes[\s\S]*\+url: https:\/\/db\.corp/);
  });

  test("a replicated result becomes a task, whose diff applies, and which engineering moves", async () => {
    const title = "Say $(touch marker) `touch marker` <b>yes</b>";
    const tracker = { command: `test -e up && ${recording("tracker.txt")} && echo TICKET-7` };
    const folder = await labOf(swap({ ...replicated, title }), { tracker });
    await json(folder, ["run", "s"]);
    const listed = await json(folder, ["handoff", "list"]);
    expect(listed.handoffs).toMatchObject([{ id: "s", status: "new", verdict: "helps", waived: [] }]);
    expect(listed.handoffs[0].head).toBe(events(folder).at(-1).hash);
    expect(listed.warnings).toEqual([expect.stringContaining("did not take")]);
    expect(read(folder, "handoffs/s/task.md")).toMatch(/\| replication \| ok .*\| \+100\.0 points \| \+\d.* to /);

    expect(read(folder, "handoffs/s/task.md")).toContain('- ok is whether the output equals "yes"; higher is better.');

    const product = scratch({ "hint.txt": "no\nkept\n" });
    expect(spawnSync("git", ["apply", join(folder, "handoffs/s/change.diff")], { cwd: product }).status).toBe(0);
    expect(read(product, "hint.txt")).toBe("yes\nkept\n");

    write(folder, { up: "" });
    await json(folder, ["tick"]);
    expect((await json(folder, ["tick"])).chores).toEqual([]);
    expect(read(folder, "tracker.txt")).toBe(`opened|${title}|\n${read(folder, "handoffs/s/task.md")}`);
    expect(existsSync(join(folder, "marker"))).toBe(false);

    const after = async (...args) => (await json(folder, ["handoff", ...args])).status;
    const refusal = async (...args) => (await lab(folder, ["handoff", ...args])).stderr;
    expect(await after("decline", "s", "--reason", "No time.")).toBe("declined");
    expect(await after("groom", "s")).toBe("groomed");
    expect(await after("ask", "s", "Why?")).toBe("question");
    expect(await after("answer", "s", "See the findings.")).toBe("groomed");
    expect(await refusal("ship", "s", "--release", "v1", "--on", "2999-01-01")).toContain("has not come yet");
    expect(await after("ship", "s", "--release", "v1")).toBe("shipped");
    expect(await refusal("ship", "s", "--release", "v2")).toContain("shipped already, in v1");
    expect(await json(folder, ["handoff", "show", "s"])).toMatchObject({
      ticket: "TICKET-7",
      shipped: { release: "v1" },
    });
  });

  test("an edit of `require` waives nothing; a waiver is a deviation; an amendment withdraws the task", async () => {
    const hooks = {
      tracker: { command: `${recording("tracker.txt")}; echo T1` },
      notify: { command: recording("notices.txt") },
    };
    const folder = await labOf(swap(), hooks);
    write(folder, { "lab.yaml": stringify({ require: [], ...hooks }) });
    expect((await lab(folder, ["run"])).stderr).toContain("--waive replication");
    expect(await json(folder, ["handoff", "list"])).toMatchObject({
      handoffs: [],
      withheld: [{ study: "s", code: "unmet" }],
    });

    await json(folder, ["handoff", "open", "s", "--waive", "replication", "--reason", "No more cases."]);
    expect(read(folder, "handoffs/s/task.md")).toMatch(/^> \*\*Waived: replication\.\*\* .*No more cases\.\n/);
    expect(read(folder, "studies/s/findings.md")).toContain("Waived for the hand-off: replication.");

    const harder = swap({ outcomes: { ok: { when: { output: { equals: "no" } } } } });
    write(folder, { "study.yaml": stringify(harder) });
    await json(folder, ["amend", "s", "study.yaml", "--reason", "The outcome was the wrong way round."]);
    await json(folder, ["run"]);
    expect(read(folder, "tracker.txt")).toMatch(/^withdrawn\|Withdrawn: Say yes\|T1\n.*from helps to harms/m);
    expect(read(folder, "notices.txt")).toMatch(/^handoff-withdrawn\|/m);
    for (const file of ["task.md", "findings.md"])
      expect(read(folder, `handoffs/s/${file}`)).toMatch(
        /^> \*\*Withdrawn\.\*\* .*to harms\..*\n\n[\s\S]*Verdict: helps/,
      );
    expect((await lab(folder, ["handoff", "ship", "s", "--release", "v1"])).stderr).toContain("was withdrawn");
    await json(folder, ["handoff", "open", "s", "--waive", "replication", "--reason", "Again."], 1);
    await json(folder, ["verify"]);
  });

  test("a signed waiver covers all that is lacking or nothing, and a change that ships anew gets its own check", async () => {
    const key = join(scratch(), "key");
    spawnSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    const settings = {
      require: ["review", "confirmation", "critic"],
      operators: { owner: read("/", `${key}.pub`).trim() },
    };
    const field = { measure: "resolved", better: "higher", min_effect: 0.05 };
    const folder = await labOf(swap({ field }), settings);
    const signed = async (...args) => [
      "--reason",
      "Why not.",
      "--approval",
      (await lab(folder, ["approve", "s", ...args, "--key", key])).stdout.trim(),
    ];
    const open = (names, approval, status) =>
      json(folder, ["handoff", "open", "s", "--waive", names, ...approval], status);
    await json(folder, ["run"]);
    const approval = await signed("waive");
    expect((await open("review", approval, 1)).error.message).toContain("still lack confirmation and critic");
    await open("review,confirmation,critic", approval);
    expect(read(folder, "handoffs/s/task.md")).toMatch(/^> \*\*Waived: review\.\*\* .*approved by owner/);
    expect((await lab(folder, ["handoff", "ship", "s", "--release", "v1"])).stdout).toContain("first looks on");

    write(folder, { "new.txt": "yes\nchanged\n" });
    await json(folder, ["amend", "s", "study.yaml", ...(await signed("amend", "study.yaml"))]);
    await json(folder, ["run"]);
    expect((await open("review,confirmation,critic", await signed("waive"))).handoffs).toMatchObject([
      { id: "s", status: "withdrawn", shipped: { release: "v1" } },
      { id: "s+new", status: "new" },
    ]);
    expect(read(folder, "handoffs/s+new/task.md")).toContain("It had shipped in v1.");
    await json(folder, ["handoff", "ship", "s+new", "--release", "v2"]);
    expect(fieldChecks(folder).map(({ release }) => release)).toEqual(["v1", "v2"]);
  });

  test("a host in production's fixture stops a task, and an arm that builds on a failed one gets none", async () => {
    const draft = protocol('[ "$V" = new ] && echo yes || echo no', {
      baseline: { env: { V: "old", DB: "none" } },
      arms: { new: { env: { V: "new" } }, idle: { env: { W: "1" } }, both: { against: "idle", env: { V: "new" } } },
      parity: { fixture: "parity/v1.json", allow: "allow.yaml" },
    });
    const folder = labWith(draft, {
      "lab.yaml": "{ require: [parity], leaks: { hosts: [www.corp.example.com] } }",
      "allow.yaml": "- { fact: env.DB, reason: It is not called. }",
    });
    await json(folder, ["parity", "capture", "v1", "--env", "DB"], 0, { DB: "www.corp.example.com" });
    await json(folder, ["register", "study.yaml"]);
    await json(folder, ["run"]);
    expect(await json(folder, ["handoff", "list"])).toMatchObject({
      handoffs: [],
      withheld: [{ arm: "new", code: "leak", message: expect.stringContaining("handoffs/s+new/task.md") }],
    });
  });

  test("a lab that is killed while the tracker's command runs does not file twice", async () => {
    const command = "echo filed >> tracker.txt; until test -e go; do sleep 0.05; done; echo T9; touch done";
    const folder = await labOf(swap(), { require: [], tracker: { command } });
    const { child, done } = start(folder, ["run"]);
    await until(() => read(folder, "tracker.txt"));
    child.kill("SIGKILL");
    await done;
    await json(folder, ["tick"]);
    write(folder, { go: "" });
    await until(() => existsSync(join(folder, "done")));
    while (!read(folder, "handoffs/s/log.jsonl").includes('"ticket":"T9"')) await json(folder, ["tick"]);
    expect(read(folder, "tracker.txt")).toBe("filed\n");
  });
});
