import {
  appendFileSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { addDidNotHold, countFailures, Failures } from "../../mining/failures/failures.ts";
import { mine } from "../../mining/failures/mine.ts";
import { readModes } from "../../mining/failures/modes.ts";
import { mine as chore } from "../../runner/tick/tasks/mine.ts";
import { lab, long, scratch, write } from "../lab.ts";
import { json } from "../study.ts";
import { day, jsonl, miningLab, session } from "./transcripts.ts";

const settings = { models: {}, roles: {}, budget: {}, transcripts: ["logs"] };
const { signal } = new AbortController();
const run = (folder) => mine(folder, settings, [join(folder, "logs")], { signal, now: new Date(), whole: true });
const quotes = async (folder) => (await run(folder)).failures.map(({ quote }) => quote);
const stored = (folder) => [...new Failures(folder).all.values()];

test("a file that arrives in any pieces gives what it gives whole", async () => {
  const claude = session("a");
  const chat = [];
  for (const turn of [1, 2, 3]) {
    claude.user(`Täsk ${turn}`).run("ls").fail("x", "error: é").fail("x", "error: é").fail("x", "error: é");
    chat.push(
      { role: "user", content: "Go" },
      { role: "tool", content: "Error: é" },
      { role: "tool", content: "Error: é" },
    );
  }
  for (const [text, count] of [
    [claude.text(), 12],
    [jsonl(chat), 6],
  ]) {
    const bytes = Buffer.from(text);
    const places = (failures) => failures.map(({ id, line, conversation, agent }) => [id, line, conversation, agent]);
    const whole = places((await run(miningLab({ "a.jsonl": bytes }))).failures);
    expect(whole).toHaveLength(count);
    const property = fc.asyncProperty(fc.array(fc.nat(bytes.length), { minLength: 2, maxLength: 4 }), async (cuts) => {
      const folder = miningLab({ "a.jsonl": "" });
      const failures = [];
      for (const cut of [...cuts.sort((a, b) => a - b), bytes.length]) {
        writeFileSync(join(folder, "logs/a.jsonl"), bytes.subarray(0, cut));
        const mined = await run(folder);
        expect(mined.skipped).toEqual([]);
        failures.push(...mined.failures);
      }
      expect(places(failures)).toEqual(whole);
    });
    await fc.assert(property, { seed: 1, numRuns: 8 });
  }
});

test("moving, replacing, resuming and losing the cache or the log lose nothing and repeat nothing", async () => {
  const first = session("a").user("Go").fail("x", "error: one").user("On");
  const folder = miningLab({ "a.jsonl": first });
  const path = (name) => join(folder, name);
  expect(await quotes(folder)).toEqual(["error: one"]);
  expect((await run(folder)).read).toBe(0);

  renameSync(path("logs/a.jsonl"), path("logs/moved.jsonl"));
  expect(await quotes(folder)).toEqual([]);
  expect(stored(folder)).toMatchObject([{ file: "logs/moved.jsonl", line: 3 }]);

  const resumed = first.fail("x", "error: two").records.map((record) => ({ ...record, sessionId: "b" }));
  const subagent = session("sub", { sessionId: "b", isSidechain: true }).user("Look").fail("x", "error: three");
  write(folder, { "logs/b/subagents/agent-1.jsonl": subagent.text(), "logs/b.jsonl": jsonl(resumed) });
  expect(await quotes(folder)).toEqual(["error: two", "error: three"]);
  expect(new Set(stored(folder).map(({ conversation }) => conversation)).size).toBe(1);

  // Longer than what it replaces, with its failure before the old bookmark.
  const other = session("c").user("Hi").fail("x", "error: four").say("long ".repeat(999));
  writeFileSync(path("logs/moved.jsonl"), other.text());
  expect(await quotes(folder)).toEqual(["error: four"]);

  rmSync(path(".cache"), { recursive: true });
  expect(await quotes(folder)).toEqual([]);
  expect(countFailures(folder)).toBe(4);
  rmSync(path("archive"), { recursive: true });
  expect(await quotes(folder)).toHaveLength(4);
});

test("a resumed session that is mined before its history is written is still one conversation", async () => {
  const first = session("a").user("Go").fail("x", "error: one");
  const hook = jsonl([{ type: "attachment", sessionId: "b", attachment: { type: "hook_success", content: "Hi" } }]);
  const folder = miningLab({ "a.jsonl": first, "b.jsonl": hook });
  await run(folder);
  const resumed = first.fail("x", "error: two").records.map((record) => ({ ...record, sessionId: "b" }));
  appendFileSync(join(folder, "logs/b.jsonl"), jsonl(resumed));
  expect((await run(folder)).failures).toMatchObject([{ conversation: stored(folder)[0].conversation }]);
});

test("a writer that died at any point of the log is made good", async () => {
  const folder = miningLab({ "a.jsonl": session("a").user("Go").fail("x", "error: one").fail("y", "error: two") });
  const { failures } = await run(folder);
  const file = join(folder, "archive/failures.jsonl");
  const bytes = readFileSync(file);
  for (let size = 0; size < bytes.length; size += 199) {
    writeFileSync(file, bytes);
    truncateSync(file, size);
    await run(folder);
    expect(stored(folder)).toEqual(failures);
    expect(countFailures(folder)).toBe(2);
    expect(readFileSync(file, "utf8").match(/^{"type":"failure"/gm)).toHaveLength(2);
  }
});

test("no link leads out of the named folder", async () => {
  const outside = scratch({ "b.jsonl": session("b").user("Go").fail("x", "error: private").text() });
  const folder = miningLab({ "a.jsonl": session("a").user("Go").fail("x", "error: named") });
  symlinkSync(outside, join(folder, "logs/folder"));
  symlinkSync(join(outside, "b.jsonl"), join(folder, "logs/b.jsonl"));
  symlinkSync(".", join(folder, "logs/loop"));
  const { failures, skipped } = await run(folder);
  expect(failures).toMatchObject([{ quote: "error: named" }]);
  expect(skipped.map(({ code }) => code)).toEqual(["link-leads-out", "link-leads-out"]);
});

test("secrets are masked, even one that lies across the end of an excerpt", async () => {
  const token = `ghp_${"a1B2c3".repeat(6)}`;
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${"abcd\n".repeat(5)}error: inside\n-----END RSA PRIVATE KEY-----`;
  const file = session("a")
    .user("Go")
    .fail(`GITHUB_TOKEN=${token} gh api`, `error: ${"so ".repeat(94)}${token}`)
    .fail("cat key", key)
    .tool("Fetch", { password: "hunter2hunter2" }, `Error: ${token} is wrong`, true);
  const folder = miningLab({ "a.jsonl": file });
  expect(await quotes(folder)).toHaveLength(3);
  const kept = ["archive/failures.jsonl", ".cache/mined.json"].map((name) => readFileSync(join(folder, name), "utf8"));
  expect(kept.join()).not.toMatch(/ghp_|a1B2|hunter2|inside/);
});

test("the tick mines nightly, or once enough is new, and never twice for the same", async () => {
  const folder = miningLab({});
  const moment = (days) => ({ lab: folder, settings, now: new Date(Date.now() + days * day), signal, say() {} });
  expect(() => chore.due(moment(0))).toThrow("no such file or folder");

  mkdirSync(join(folder, "logs"));
  expect(chore.due(moment(0))).toBeUndefined();
  writeFileSync(join(folder, "logs/first.jsonl"), session("first").user("Hello").text());
  await chore.run(moment(0));
  writeFileSync(join(folder, "logs/a.jsonl"), session("a").user("Go").fail("x", "error: one").text());
  expect([chore.due(moment(0.5)), chore.due(moment(1.1))]).toEqual([undefined, "1 transcript to read"]);
  expect(await chore.run(moment(1.1))).toContain("1 new failure");
  expect(chore.due(moment(9))).toBeUndefined();
  appendFileSync(
    join(folder, "logs/a.jsonl"),
    session("a")
      .say("x".repeat(2 ** 20))
      .text(),
  );
  expect(chore.due(moment(1.2))).toBe("1 transcript to read");
});

test("a change that did not hold is a candidate at once, and is added once", () => {
  const folder = miningLab({});
  const result = { key: "k", study: "s", text: "No better", time: new Date().toISOString() };
  for (const _ of [1, 2]) addDidNotHold(folder, result);
  expect(readModes(folder, {}, new Date())).toMatchObject([{ state: "candidate", failures: [{ study: "s" }] }]);
});

long("the commands", () => {
  test("say what is wrong with their input, and show a transcript's text as text", async () => {
    const folder = miningLab(
      { "a.jsonl": session("a").user("Go").fail("x", "error: \u0007ring\u202e") },
      { transcripts: [] },
    );
    expect((await json(folder, ["mine"], 2)).error.code).toBe("no-transcripts");
    expect((await json(folder, ["mine", "nowhere"], 2)).error.code).toBe("unreadable-file");
    expect((await json(folder, ["modes", "nothing"], 2)).error.code).toBe("unknown-mode");
    expect((await lab(folder, ["mine", "logs"])).stdout).toContain("error: \\u0007ring\\u202e");
  });
});
