import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { contained, scratch } from "../../lab.ts";
import { kinds, lines, opener, processesWith, runner } from "./host.ts";

const patiently = { timeout: 60_000, interval: 20 };

describe.each(kinds)("%s", (kind) => {
  test("a runner killed with -9 leaves no process and no folder", async () => {
    const marker = `602.${process.pid}${kind.length}`;
    const { child, tmp } = runner(
      kind,
      `const container = await open({ serves: true });
      await container.serve({ script: "sleep ${marker}", env: {}, stdout() {}, stderr() {} });
      await exec(container, "trap '' TERM HUP; setsid sh -c 'echo up; sleep ${marker}' & sleep ${marker}", {
        // More commands are just starting as it dies.
        async stdout() {
          for (let i = 0; ; i++) {
            exec(await open(), "sleep ${marker}");
            await new Promise((resolve) => setTimeout(resolve, 2));
            if (i === 3) print("up");
          }
        },
      });`,
    );
    await once(child.stdout, "data");
    expect(processesWith(marker)).not.toEqual([]);
    child.kill("SIGKILL");
    await expect.poll(() => [processesWith(marker), readdirSync(tmp)], patiently).toEqual([[], []]);
  });

  test("descriptors that the runner inherited don't reach a command", async () => {
    const fd = openSync(join(scratch({ held: "inherited" }), "held"), "r");
    const { printed } = runner(
      kind,
      `print(await lines(await open(), "cat /dev/fd/40 /dev/fd/[3-9] 2>/dev/null; echo"));`,
      {
        stdio: [...Array(37).fill("ignore"), fd],
      },
    );
    closeSync(fd);
    expect(await printed()).toEqual([[""]]);
  });

  test("for an ordinary user, nothing that a command does to its folders is a fault or a leak", async () => {
    const { tmp, printed } = runner(
      kind,
      `const source = process.cwd() + "/package.json";
      const container = await open({ mounts: [{ source, target: "m/n/file" }], serves: true, gateway: (c) => c.end() });
      const nest = "mkdir -p $deep; for i in 1 2 3; do mkdir -p next/$deep; mv d next/$deep; mv next/d .; done";
      await lines(container, "deep=" + "d/" + ("x".repeat(200) + "/").repeat(9) + "; " + nest + "; chmod 0 d/x* d");
      await lines(container, 'mkdir -p a/b "$(printf "\\\\377")"; touch a/b/c; chmod 0 a/b a m/n m "$HOME" "$TMPDIR" .');
      await container.add(["a/b/c", "d"].map((path) => ({ path, source, executable: false })));
      print(await lines(container, 'cat a/b/c d | wc -c; rm -rf "$PWD" "$HOME" "$TMPDIR" 2>/dev/null; true'));
      print(await lines(container, 'touch new "$HOME/new" "$TMPDIR/new"; chmod 0 .; echo usable'));
      await container.close();
      const { readdirSync, existsSync } = await import("node:fs");
      const [root] = readdirSync(process.env.TMPDIR).map((name) => process.env.TMPDIR + "/" + name);
      print(readdirSync(root).filter((name) => existsSync(root + "/" + name + "/work/new")));`,
      { ordinary: true },
    );
    expect(await printed()).toEqual([["40"], ["usable"], []]);
    expect(readdirSync(tmp)).toEqual([]);
  });

  test("many trials leave no descriptor or folder behind", async () => {
    const { printed } = runner(
      kind,
      `const { readdirSync } = await import("node:fs");
      const trial = async (script) => {
        const container = await open();
        if (script) await exec(container, script, { outputBytes: 1 });
        await container.close();
      };
      await trial("true");
      const before = readdirSync("/proc/self/fd").length;
      for (const script of ["yes", "sleep 9 &", "kill -9 0"].flatMap((each) => Array(8).fill(each)).concat([...Array(230)])) await trial(script);
      print(readdirSync("/proc/self/fd").length - before);
      print(readdirSync(process.env.TMPDIR + "/" + readdirSync(process.env.TMPDIR)[0]).length);`,
    );
    const [descriptors, folders] = await printed();
    // The pool may have gained a launcher or two, with seven descriptors each.
    expect(descriptors).toBeLessThan(24);
    expect(folders).toBeLessThan(200);
  });
});

test("the next runner removes a dead one's folder, and not a live one's", async () => {
  const tmp = scratch();
  const container = await (await opener("process", { env: { TMPDIR: tmp } }))();
  mkdirSync(join(tmp, "lab-trials-dead/1/work"), { recursive: true });
  execFileSync("mkfifo", [join(tmp, "lab-trials-dead/alive")]);
  await opener("process", { env: { TMPDIR: tmp } });
  expect(readdirSync(tmp)).toHaveLength(2);
  expect(readdirSync(tmp)).not.toContain("lab-trials-dead");
  expect(await lines(container, "echo alive")).toEqual(["alive"]);
});

contained("a full disk is a disk fault, and passes when there is room again", async () => {
  const tmp = scratch();
  const source = join(scratch({ large: Buffer.alloc(2 ** 21, 1) }), "large");
  const { printed } = runner(
    "process",
    `const files = [{ path: "large", source: "${source}", executable: false }];
    const code = (error) => error.code;
    print(await open({ files }).catch(code));
    const container = await open();
    print(await container.add(files).catch(code));
    print(await exec(container, "true", { stdin: { file: "${source}" } }).catch(code));
    print(await exec(container, "cat ${source} >copy").catch(code));
    print(await exec(container, "rm copy; cat ${source} >copy; sleep 1; rm copy").catch(code));
    print(await exec(container, "cat ${source} >copy; true").catch(code));
    await container.close();
    print(await lines(await open(), "cat", { stdin: Buffer.from("room\\n") }));`,
    { tmp, before: ["bwrap", "--unshare-user", "--dev-bind", "/", "/", "--size", "1048576", "--tmpfs", tmp] },
  );
  expect(await printed()).toEqual([...Array(6).fill("disk-failed"), ["room"]]);
});

contained("bubblewrap holds an ordinary user's command to its number of processes, where it says so", async () => {
  const { printed } = runner(
    "bubblewrap",
    `const { stdout } = await exec(await open({ processes: 4 }), "for i in 1 2 3 4 5 6; do sleep 9 & echo $i; done");
    print([unenforced("bubblewrap"), String(stdout).trim().split("\\n").length]);`,
    { ordinary: true },
  );
  expect([
    [[], 3],
    [["processes"], 6],
  ]).toContainEqual((await printed())[0]);
});

contained("bubblewrap stops a command whose processes together hold too much memory", async () => {
  const { printed } = runner(
    "bubblewrap",
    `const container = await open({ memory: 30 });
    const hold = "(head -c 20000000 /dev/zero; sleep $TIME) | tail -c 20000000 >/dev/null";
    print((await exec(container, hold, { env: { TIME: "0.2" } })).ending);
    print((await exec(container, hold + " & " + hold, { env: { TIME: "30" } })).ending);`,
    { ordinary: true },
  );
  expect(await printed()).toEqual([{ stop: "exit", code: 0 }, { stop: "out-of-memory" }]);
});

contained("a plain process passes the self-check as on macOS: with bash for sh, and no /proc", async () => {
  const { printed } = runner(
    "process",
    `Object.defineProperty(process, "platform", { value: "darwin" });
    const { selfCheck } = await import("./trials/sandboxes/self-check.js");
    for await (const { problem } of selfCheck(sandbox)) print(problem ?? "passed");`,
    {
      before: ["bwrap", "--dev-bind", "/", "/", "--ro-bind", "/bin/bash", realpathSync("/bin/sh"), "--tmpfs", "/proc"],
    },
  );
  expect(new Set(await printed())).toEqual(new Set(["passed"]));
});
