import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { lab, long, main, write } from "../../lab.ts";
import { json, labWith, numbered, protocol, until } from "../../study.ts";

const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/** A lab that commits, with a study registered. A hook holds each commit while the file `hold` exists. */
async function committing(hook = "pre-commit") {
  const folder = labWith(protocol("echo no"), { "lab.yaml": "commit: true", "cases.csv": numbered(5) });
  const git = (...args) =>
    execFileSync("git", ["-C", folder, ...args], { env: { PATH: process.env.PATH, ...env }, encoding: "utf8" });
  git("init", "--quiet");
  git("config", "user.name", "test");
  git("config", "user.email", "test@example.com");
  write(folder, { [`.git/hooks/${hook}`]: "#!/bin/sh\nwhile [ -e hold ]; do : >held; sleep 0.05; done\n" });
  chmodSync(join(folder, ".git/hooks", hook), 0o755);
  await json(folder, ["register", "study.yaml"], 0, env);
  return { folder, git, indexLock: join(folder, ".git/index.lock") };
}

/** Starts a run in a process group of its own, and waits until its commit is in the hook. */
async function heldRun(folder) {
  write(folder, { hold: "" });
  const options = { cwd: folder, detached: true, stdio: "ignore", env: { PATH: process.env.PATH, ...env } };
  const child = spawn(process.execPath, [main, "run", "s"], options);
  onTestFinished(() => rmSync(join(folder, "hold"), { force: true }));
  const exited = once(child, "exit");
  await until(() => existsSync(join(folder, "held")));
  return { pid: child.pid, exited };
}

const locksIn = (folder) =>
  readdirSync(join(folder, ".git"), { recursive: true }).filter((name) => /\.lock$/.test(name));

long("a commit", () => {
  test.each([
    ["pre-commit", ["run", "s"]],
    ["reference-transaction", ["tick"]],
  ])("that is killed in the hook %s is made by the next run, which says why", async (hook, command) => {
    const { folder, git } = await committing(hook);
    const { pid, exited } = await heldRun(folder);
    process.kill(-pid, "SIGKILL");
    await exited;
    rmSync(join(folder, "hold"));
    expect(locksIn(folder)).toContain("index.lock");

    expect((await lab(folder, command, env)).stderr).toContain('A commit of "s" was killed');
    expect(locksIn(folder)).toEqual([]);
    expect(git("log", "--format=%s")).toBe("Record the study s: inconclusive\nRegister the study s\n");
    expect(git("status", "--porcelain", "studies/s/record.jsonl", "journal.jsonl")).toBe("");
  });

  test("whose git outlives the runner keeps its lock", async () => {
    const { folder, git, indexLock } = await committing();
    const { pid, exited } = await heldRun(folder);
    process.kill(pid, "SIGKILL");
    await exited;
    await json(folder, ["run", "s"], 0, env);
    expect(existsSync(indexLock)).toBe(true);
    rmSync(join(folder, "hold"));
    await until(() => !existsSync(indexLock));
    await json(folder, ["run", "s"], 0, env);
    expect(git("log", "--format=%s")).toBe("Record the study s: inconclusive\nRegister the study s\n");
  });

  test("never removes a lock that another git took later, and is made once that is gone", async () => {
    const { folder, git, indexLock } = await committing();
    const { pid, exited } = await heldRun(folder);
    process.kill(-pid, "SIGKILL");
    await exited;
    rmSync(join(folder, "hold"));
    rmSync(indexLock);
    await sleep(1100);
    write(folder, { ".git/index.lock": "" });
    for (const _ of [1, 2]) {
      expect((await lab(folder, ["run"], env)).stderr).toMatch(
        /index\.lock.*Another git is at work, or one was killed/,
      );
      expect(existsSync(indexLock)).toBe(true);
    }
    rmSync(indexLock);
    await json(folder, ["run"], 0, env);
    expect(git("log", "-1", "--format=%s")).toBe("Record the study s: inconclusive\n");
  });
});
