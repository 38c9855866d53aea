import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { digestOf } from "../../../lab/storage/digest.ts";
import { emptySubject } from "../../../protocols/protocol.ts";
import { changeOf } from "../../../reports/handoffs/change.ts";
import { scratch } from "../../lab.ts";

function change(before, after, [was, is] = [{}, {}]) {
  const contents = new Map(
    [...Object.values(before), ...Object.values(after)].map((each) => [digestOf(each), Buffer.from(each)]),
  );
  const subject = (files, isArm, rest) => ({
    ...emptySubject,
    ...rest,
    files: Object.entries(files).map(([path, each]) => ({
      path,
      digest: digestOf(each),
      executable: isArm && path.endsWith(".sh"),
    })),
  });
  return changeOf(subject(before, false, was), subject(after, true, is), (digest) => contents.get(digest));
}

test.each([
  ["git", "apply", "--whitespace=nowarn"],
  ["patch", "-p1", "--binary"],
])("%s applies the diff byte for byte", (program, ...args) => {
  const latin = (text) => Buffer.from(text, "latin1");
  const before = {
    "a b/é.md": "one\ntwo",
    "crlf.txt": "a\r\nb\r\n",
    gone: "-- x\n",
    "run.sh": "x\n",
    old: latin("é\n"),
    emptied: "x\n",
  };
  const after = {
    "a b/é.md": "one\ntwo\n",
    "crlf.txt": "a\r\nc\r\n",
    "d/new": "++ x",
    "run.sh": "x\n",
    old: latin("è\n"),
    emptied: "",
  };
  const folder = scratch(before);
  chmodSync(join(folder, "run.sh"), 0o644);
  const result = spawnSync(program, args, { cwd: folder, input: change(before, after).diff, encoding: "utf8" });
  expect(result.status, result.stderr + result.stdout).toBe(0);
  for (const [path, content] of Object.entries(after))
    expect(readFileSync(join(folder, path))).toEqual(Buffer.from(content));
  expect(existsSync(join(folder, "gone"))).toBe(false);
  expect(statSync(join(folder, "run.sh")).mode & 0o100).toBe(0o100);
});

test("a binary file is named, and of the settings only what differs is shown", () => {
  const env = (V) => ({ env: { V, SHARED: "10.0.0.1" } });
  expect(change({ db: "a\0" }, { db: "b\0" }, [env("old"), env("new")])).toEqual({
    diff: Buffer.alloc(0),
    whole: [{ path: "db", digest: digestOf("b\0") }],
    settings: "@@ -1,2 +1,2 @@\n env:\n-  V: old\n+  V: new\n",
  });
});
