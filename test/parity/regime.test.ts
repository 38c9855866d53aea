import { execFileSync } from "node:child_process";
import { chmodSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { pinCheckout } from "../../trials/regime/checkout.ts";
import { readGuards } from "../../trials/regime/guards.ts";
import { missingPrograms, readPrograms } from "../../trials/regime/programs.ts";
import { moves } from "../../trials/regime/regime.ts";
import { programsOf } from "../../trials/regime/script.ts";
import { scratch, write } from "../lab.ts";

const identity = ["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"];

/** A checkout at `main`, with a branch that edits a file and one that only adds a file. */
async function checkout(...settings) {
  const folder = scratch({ "app.txt": "one" });
  const git = (...args) => execFileSync("git", [...identity, ...settings, ...args], { cwd: folder, stdio: "pipe" });
  const commit = (files) => {
    write(folder, files);
    git("add", ".");
    git("commit", "-m", "Change");
  };
  git("init", "-b", "main");
  commit({});
  git("checkout", "-b", "edits");
  commit({ "app.txt": "two" });
  git("checkout", "-b", "adds", "main");
  commit({ "plugin.txt": "new" });
  git("checkout", "main");
  const guards = { app: { git: folder, commit: await pinCheckout(folder) } };
  const read = () => readGuards(guards, () => Promise.reject(new Error("no probe is due")));
  const pinned = await read();
  return { folder, git, read, pinned, moved: async (lastGood = pinned) => moves(pinned, lastGood, await read()) };
}

describe("a pinned checkout", () => {
  test("holds through reads, a fetch, a collection and untracked files", async () => {
    const { folder, git, moved } = await checkout();
    git("status");
    git("fetch", ".", "edits:fetched");
    git("gc");
    git("checkout", "-b", "same-commit");
    write(folder, { "notes.txt": "mine" });
    expect(await moved()).toEqual([]);
  });

  test("shows a move, then that it is back, then nothing", async () => {
    const { git, read, moved } = await checkout();
    git("checkout", "edits");
    expect(await moved()).toEqual([
      { fact: "app", back: false, text: expect.stringMatching(/is at commit \w{12}, and the study pinned \w{12}/) },
    ]);
    git("checkout", "main");
    expect(await moved()).toMatchObject([{ back: true }]);
    expect(await moved(await read())).toEqual([]);
  });

  test.each([["true"], ["false"]])("shows each round trip that only added a file (reflog: %s)", async (reflog) => {
    const { git, read, moved } = await checkout("-c", `core.logAllRefUpdates=${reflog}`);
    for (const _ of [1, 2]) {
      const before = await read();
      git("checkout", "adds");
      git("checkout", "main");
      expect(await moved(before)).toMatchObject([{ fact: "app", back: true }]);
    }
  });

  test("shows an edit, and an edit undone with its time set back", async () => {
    const { folder, moved } = await checkout();
    const { atime, mtime } = statSync(join(folder, "app.txt"));
    write(folder, { "app.txt": "edited" });
    expect(await moved()).toMatchObject([{ back: false, text: expect.stringContaining("changes to app.txt") }]);
    await expect(pinCheckout(folder)).rejects.toMatchObject({ problem: { code: "dirty-checkout" } });
    write(folder, { "app.txt": "one" });
    utimesSync(join(folder, "app.txt"), atime, mtime);
    expect(await moved()).toMatchObject([{ back: true }]);
  });

  test("is refused where git tracks nothing, and broken once it is gone", async () => {
    const { folder, read } = await checkout();
    write(folder, { "build/out.txt": "" });
    for (const place of [scratch(), join(folder, "build")]) {
      await expect(pinCheckout(place)).rejects.toMatchObject({ problem: { code: "not-a-checkout" } });
    }
    rmSync(folder, { recursive: true });
    const { app } = await read();
    expect(app.broken).toContain("can't read the checkout");
    expect(app.broken).not.toContain(folder);
  });
});

describe("a probe", () => {
  const read = (guard, result) => readGuards({ db: guard }, async () => ({ ok: true, seconds: 0.1, ...result }));

  test("must keep its output, however late in a long one the change comes", async () => {
    const long = `${homedir()}/data ${"x".repeat(5000)}`;
    const pinned = await read({ probe: "p" }, { output: `${long}1\n` });
    expect(pinned.db.value).toMatch(/^~\/data .{1,250}$/);
    expect(moves(pinned, pinned, await read({ probe: "p" }, { output: `${long}1` }))).toEqual([]);
    expect(moves(pinned, pinned, await read({ probe: "p" }, { output: `${long}2` }))).toMatchObject([{ back: false }]);
  });

  test("with a bound is checked by its duration and its success alone", async () => {
    const guard = { probe: "p", seconds: 2 };
    const pinned = await read(guard, { output: "a" });
    const texts = async (result) => moves(pinned, pinned, await read(guard, result)).map(({ text }) => text);
    expect(await texts({ output: "b", seconds: 2 })).toEqual([]);
    expect(await texts({ output: "a", seconds: 2.5 })).toEqual([
      '"db" does not hold: its probe took 2.5 s, and the bound is 2 s.',
    ]);
    expect(await texts({ output: "refused", ok: false })).toEqual([
      '"db" does not hold: its probe failed with "refused".',
    ]);
  });
});

describe("host programs", () => {
  function programs(files) {
    const folder = scratch(files);
    for (const path of Object.keys(files)) chmodSync(join(folder, path), 0o755);
    return folder;
  }

  test.each([
    ["A=1 node a.mjs | jq . && cd x; exec python3 b.py", ["node", "jq", "python3"]],
    ["env -u X A=1 timeout -s KILL 5 'my tool' > out", ["env", "timeout", "my tool"]],
    ['f() { sed 1d; }; if grep -q x y; then f "$(date)"; fi; $TOOL run', ["sed", "grep", "date"]],
    ["sh -c 'ruby x.rb'; command -v perl; ./run.sh # awk", ["sh", "ruby", "./run.sh"]],
    ["cat <<END\nnot a command\nEND", ["cat"]],
  ])("are found in %s", (script, names) => {
    expect(programsOf(script)).toEqual(names);
  });

  test("that are misspelt are named", () => {
    const path = programs({ node: "" });
    expect(missingPrograms("go() { ndoe a; }; cd x && go | node b; ./built", path)).toEqual(["ndoe"]);
    expect(missingPrograms(". venv/bin/activate && pytest", path)).toEqual([]);
  });

  test("show a swap and a swap undone", async () => {
    const folder = programs({ "v1/tool": "one", "v2/tool": "two" });
    const point = (version) => {
      symlinkSync(version, join(folder, "next"));
      renameSync(join(folder, "next"), join(folder, "current"));
    };
    const read = () => readPrograms(["tool", "./own.sh"], join(folder, "current"));
    point("v1");
    const pinned = await read();
    expect(Object.keys(pinned)).toEqual(["program tool"]);
    expect(moves(pinned, pinned, await read())).toEqual([]);
    point("v2");
    expect(moves(pinned, pinned, await read())).toMatchObject([{ fact: "program tool", back: false }]);
    point("v1");
    expect(moves(pinned, pinned, await read())).toMatchObject([{ back: true }]);
    write(folder, { "v1/tool": "patched" });
    expect(moves(pinned, pinned, await read())).toMatchObject([{ back: false }]);
  });

  test("are seen through a version manager's shim", async () => {
    const folder = programs({
      ".pyenv/shims/python": "shim",
      ".pyenv/bin/pyenv": '#!/bin/sh\nroot=$(dirname "$0")/..; echo "$root/$(cat "$root/version")/$2"',
      ".pyenv/version": "3.11",
      ".pyenv/3.11/python": "old",
      ".pyenv/3.12/python": "new",
    });
    const read = () => readPrograms(["python"], join(folder, ".pyenv/shims"));
    const pinned = await read();
    write(folder, { ".pyenv/version": "3.12" });
    expect(moves(pinned, pinned, await read())).toMatchObject([{ fact: "program python", back: false }]);
  });
});

test("a Python environment's packages are part of its programs", async () => {
  const packages = "lib/python3.12/site-packages";
  const venv = scratch({
    "pyvenv.cfg": "",
    "bin/python": "",
    [`${packages}/a-1.dist-info/METADATA`]: "",
    [`${packages}/b.py`]: "1",
  });
  chmodSync(join(venv, "bin/python"), 0o755);
  const values = [];
  for (const change of [
    {},
    { [`${packages}/__pycache__/b.pyc`]: "" },
    { [`${packages}/b.py`]: "2" },
    { [`${packages}/a-2.dist-info/METADATA`]: "" },
  ]) {
    write(venv, change);
    values.push((await readPrograms(["python"], join(venv, "bin")))["program python"].value);
  }
  expect(values.map((value) => values.indexOf(value))).toEqual([0, 0, 2, 3]);
});
