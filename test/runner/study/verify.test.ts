import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { verify } from "../../../studies/verify/verify.ts";
import { lab, longTest, scratch } from "../../lab.ts";
import { finished, json, protocol } from "../../study.ts";

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const agent = "[ $V = new ] && echo yes || echo no #\r\n";
const study = () =>
  finished(protocol("", { baseline: { run: "sh agent.sh", files: ["agent.sh"] } }), { "agent.sh": agent });

function copyOf(folder) {
  const copy = scratch();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

function edit(folder, path, change) {
  const file = join(folder, "studies/s", path);
  writeFileSync(file, change(readFileSync(file, "utf8")));
}

/** What a careful forger would do: change events, then make the chain whole again. */
function rechained(text, change) {
  let prev = null;
  const lines = text
    .trim()
    .split("\n")
    .map((line) => {
      const { hash: _, ...event } = JSON.parse(line);
      const body = JSON.stringify({ ...change(event), prev });
      prev = `sha256:${sha256(body)}`;
      return `${body.slice(0, -1)},"hash":"${prev}"}\n`;
    });
  return lines.join("");
}

longTest("each kind of edit is found and named, and a run refuses what it would build on", async () => {
  const { folder, findings } = await study();
  const withoutLine = (at) => (text) => text.split("\n").toSpliced(at, 1).join("\n");
  const edits = [
    ["protocol.yaml", (text) => `${text}# a remark\n`, /registered text was edited/],
    [`files/${sha256(agent)}`, () => "echo yes", /frozen file "agent.sh" was edited/],
    [`files/${findings.hash.slice(7)}`, (text) => text.replace("0.2", "0.1"), /frozen protocol was edited/],
    ["record.jsonl", (text) => text.replace('"ok":0', '"ok":1'), /event on line \d+ was edited/],
    ["record.jsonl", withoutLine(4), /Line 5 does not follow/],
    ["record.jsonl", withoutLine(-2), /cut short.*verdict helps/],
    [`outputs/${sha256("no\n")}`, () => "yes\n", /output of case "\d" in arm "baseline"/],
  ];
  for (const [path, change, message] of edits) {
    const copy = copyOf(folder);
    edit(copy, path, change);
    const [problem] = (await json(copy, ["verify"], 1)).studies[0].problems;
    expect(problem).toMatchObject({
      message: expect.stringMatching(message),
      at: { file: join(copy, "studies/s", path) },
    });
    if (!path.startsWith("outputs")) expect((await json(copy, ["run", "s"], 1)).error).toEqual(problem);
  }

  // With the chain rebuilt and the journal gone, the outputs still contradict a changed grade or verdict.
  const forgeries = [
    [(event) => (event.values && event.case === "1" ? { ...event, values: { ok: 1 } } : event), /"ok" of case "1"/],
    [(event) => (event.type === "concluded" ? { ...event, verdict: "harms" } : event), /the study's verdict/],
  ];
  for (const [change, message] of forgeries) {
    const copy = copyOf(folder);
    edit(copy, "record.jsonl", (text) => rechained(text, change));
    rmSync(join(copy, "journal.jsonl"));
    expect(await lab(copy, ["verify", "s"])).toMatchObject({ status: 1, stdout: expect.stringMatching(message) });
  }

  const newer = copyOf(folder);
  edit(newer, "record.jsonl", (text) => rechained(text, (event) => ({ ...event, format: 2 })));
  expect((await json(newer, ["findings", "s"], 2)).error.code).toBe("newer-format");

  const deleted = copyOf(folder);
  rmSync(join(deleted, "studies/s"), { recursive: true });
  expect((await lab(deleted, ["verify"])).stdout).toContain("its folder is gone");
  await json(deleted, ["register", "study.yaml"]);
  expect((await json(deleted, ["deviation", "s"])).deviations[0].reason).toContain("helps");

  const record = join(folder, "studies/s/record.jsonl");
  const bytes = readFileSync(record);
  await fc.assert(
    fc.asyncProperty(fc.nat(bytes.length - 1), fc.integer({ min: 1, max: 255 }), async (at, bits) => {
      writeFileSync(record, bytes.with(at, bytes[at] ^ bits));
      expect((await verify(folder, "s")).ok).toBe(false);
    }),
    { seed: 1, numRuns: 200, examples: [[bytes.length - 1, 1]] },
  );
});

test("a clone that converts line ends still verifies, with the same findings", async () => {
  const { folder } = await study();
  await json(folder, ["init"]);
  const clone = scratch();
  const git = (...args) =>
    execFileSync("git", ["-c", "core.autocrlf=true", "-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: folder,
      stdio: "pipe",
    });
  git("init");
  git("add", ".");
  git("commit", "-m", "A lab");
  git("clone", ".", clone);
  await json(clone, ["verify"]);
  expect((await lab(clone, ["findings", "s"])).stdout).toBe(
    readFileSync(join(folder, "studies/s/findings.md"), "utf8"),
  );
});
