import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { shellWord } from "../../../common/text.ts";
import { ChangeWatch } from "../../../trials/evidence/changes.ts";
import { longTest, scratch } from "../../lab.ts";
import { exec, kinds, sharedOpener } from "../sandboxes/host.ts";

const key = "first-line-of-the-key\nsecond-line-of-the-key";
const runtime = { secrets: { KEY: key }, signal: new AbortController().signal };
const filesIn = (diff) => [...diff.matchAll(/^diff --git "?a\/(.*?)"? "?b\//gm)].map(([, path]) => path);

// Docker's folder is seen through commands, which a host sandbox can run as well.
const views = [...kinds.map((kind) => [kind, "directly"]), [kinds[0], "through commands"]];

describe.each(views)("the diff of a folder in %s, seen %s", (kind, how) => {
  const open = sharedOpener(kind);

  async function watched(given = {}, mounts = []) {
    const source = scratch(given);
    const files = Object.keys(given).map((path) => ({ path, source: join(source, path), executable: false }));
    const container = await open({ files, mounts });
    const watch = new ChangeWatch(how === "directly" ? container : { exec: container.exec }, runtime);
    await watch.start(
      files,
      mounts.map(({ target }) => target),
    );
    const diffAfter = async (script) => {
      expect((await exec(container, script)).ending).toEqual({ stop: "exit", code: 0 });
      return watch.diff();
    };
    return { diffAfter, source, watch, container };
  }

  test("is what git prints, also for an edit that keeps a file's size and time", async () => {
    const { diffAfter } = await watched({ "a.py": "one\ntwo\n", "gone.txt": "x", "run.sh": "true\n", same: "same\n" });
    const edit = "cp -p a.py /tmp/$$ && printf 'one\\nTWO\\n' >a.py && touch -r /tmp/$$ a.py && rm /tmp/$$";
    expect(await diffAfter(`${edit}; rm gone.txt; chmod +x run.sh; touch same; mkdir d; printf 'a\\0' >d/bin`)).toBe(
      `diff --git a/a.py b/a.py
--- a/a.py
+++ b/a.py
@@ -1,2 +1,2 @@
 one
-two
+TWO
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
diff --git a/gone.txt b/gone.txt
deleted file mode 100644
--- a/gone.txt
+++ /dev/null
@@ -1,1 +0,0 @@
-x
\\ No newline at end of file
diff --git a/d/bin b/d/bin
new file mode 100644
Binary files /dev/null and b/d/bin differ
`,
    );
    expect(await diffAfter("true")).toBe("");
  });

  test("follows no link, and opens no pipe", async () => {
    const outside = scratch({ "labels.txt": "the answer" });
    const { diffAfter } = await watched({ "sub/labels.txt": "mine\n" });
    const diff = await diffAfter(`rm -r sub; ln -s ${outside} sub; ln -s ${outside}/labels.txt one; mkfifo pipe`);
    expect(filesIn(diff)).toEqual(["sub/labels.txt", "one", "pipe", "sub"]);
    expect(diff).toContain(`new file mode 120000\n--- /dev/null\n+++ b/one\n@@ -0,0 +1,1 @@\n+${outside}/labels.txt`);
    expect(diff).not.toContain("the answer");
  });

  test("leaves out .git, mounts and what is ignored, but no change hides behind a new rule", async () => {
    const given = { ".gitignore": "*.log\nbuild/\n", "t/a.py": "a\n", "kept.log": "a\n", "u/.gitignore": "!u.log\n" };
    const mounts = [{ source: join(scratch({ data: "x" }), "data"), target: "in/data" }];
    const { diffAfter } = await watched(given, mounts);
    const diff = await diffAfter(`mkdir -p .git build .cache; touch .git/HEAD build/x x.log u/u.log u/v.log .cache/x
      echo '*' >.cache/.gitignore; echo '*' >t/.gitignore; echo b >t/a.py; echo b >kept.log`);
    expect(filesIn(diff)).toEqual(["kept.log", "t/a.py", "t/.gitignore", "u/u.log"]);
    expect(filesIn(await diffAfter("rm .gitignore"))).toEqual([".gitignore"]);
  });

  test("is against what `setup` left", async () => {
    const { diffAfter, watch, container } = await watched({ "a.txt": "given\n" });
    await exec(container, "echo set >a.txt; echo made >b.txt; echo made >c.txt");
    await watch.mark();
    const diff = await diffAfter("echo new >a.txt; echo new >b.txt");
    expect(diff.match(/^[-+]\w+/gm)).toEqual(["-set", "+new", "-made", "+new"]);
  });

  test("masks a secret of several lines, and keeps an odd name on its line", async () => {
    const { diffAfter } = await watched();
    const diff = await diffAfter(`echo ${shellWord(key)} >key; echo x >${shellWord("it's *\n+++ x")}`);
    expect(diff).toContain("+[secret KEY]\n");
    expect(diff).not.toContain("line-of");
    expect(filesIn(diff)).toEqual(["it's *\\n+++ x", "key"]);
  });

  longTest("is bounded, with the edits first", async () => {
    const { diffAfter } = await watched({ "src/deep/z.py": "a\n" });
    const diff = await diffAfter(`echo b >src/deep/z.py; seq 100000 >long; seq 1000000 >huge; mkdir deps
      for n in $(seq 700); do echo $n >deps/$n; done`);
    expect(filesIn(diff).slice(0, 3)).toEqual(["src/deep/z.py", "huge", "long"]);
    expect(diff).toContain("[Its content was not compared. It has 6888896 bytes.]");
    expect(diff).toMatch(/characters are left out …\]\n[\s\S]*\+100000\n[\s\S]*\[Left out: 503 more files: "deps/);
    expect(diff.length).toBeLessThan(60_000);
  });

  longTest("applied to the old files, gives the new ones", async () => {
    const text = fc
      .array(fc.constantFrom("a", "b", "", "é", "-- x", "c\r"), { maxLength: 12 })
      .map((all) => all.join("\n"));
    const tree = fc.dictionary(fc.constantFrom("a", "d/b", "d/e/c", "x y"), text);
    const property = fc.asyncProperty(tree, tree, async (before, now) => {
      const { diffAfter, source } = await watched(before);
      const writes = Object.entries(now).map(([path, text]) => `printf %s ${shellWord(text)} >'${path}'`);
      const input = await diffAfter(["rm -rf ./*; mkdir -p d/e", ...writes].join(";"));
      if (input) execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: source, input });
      const left = Object.keys({ ...before, ...now }).filter((path) => existsSync(join(source, path)));
      expect(Object.fromEntries(left.map((path) => [path, readFileSync(join(source, path), "utf8")]))).toEqual(now);
    });
    await fc.assert(property, { seed: 1, numRuns: 25 });
  });
});

test.each([
  ["the engine fails", () => Promise.reject(new Error(`no answer ${key}`)), "no answer [secret KEY]"],
  ["the image has no `find`", async () => ({ stop: "exit", code: 127 }), "exit status 127"],
  ["the look runs out of time", async () => ({ stop: "out-of-time" }), "out-of-time"],
])("where %s, the diff says so", async (_, exec, said) => {
  const watch = new ChangeWatch({ exec }, runtime);
  await watch.start([{ path: "a", link: "b" }], []);
  expect(await watch.diff()).toMatch(/^\[No diff could be taken: .*\]\n$/);
  expect(await watch.diff()).toContain(said);
});

test("an empty folder costs one command in Docker", async () => {
  const { sandbox } = await (await import("../../../trials/sandboxes/host.ts")).hostSandbox({ lab: "/nowhere/lab" });
  const container = await sandbox.open({ files: [], home: [], mounts: [], network: false, serves: false });
  let commands = 0;
  const watch = new ChangeWatch({ exec: (command) => ++commands && container.exec(command) }, runtime);
  await watch.start([], []);
  expect([await watch.diff().finally(() => sandbox.close()), commands]).toEqual(["", 1]);
});
