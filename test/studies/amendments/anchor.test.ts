import { execFileSync } from "node:child_process";
import { chmodSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { lab, long, scratch, write } from "../../lab.ts";
import { json, numbered, protocol } from "../../study.ts";
import { forge } from "./changes.ts";

const env = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

long("the git anchor", () => {
  test("the lab commits only its own files, and a record that was cut, rebuilt or deleted is found", async () => {
    const top = scratch({ "work.txt": "mine", "my lab/lab.yaml": "commit: true" });
    const folder = join(top, "my lab");
    write(folder, { "study.yaml": stringify(protocol("echo no")), "cases.csv": numbered(5) });
    const git = (...args) =>
      execFileSync("git", ["-C", top, ...args], { env: { PATH: process.env.PATH, ...env }, encoding: "utf8" });
    git("init", "--quiet");
    git("config", "user.name", "test");
    git("config", "user.email", "test@example.com");
    git("add", "work.txt");

    write(top, { ".git/hooks/pre-commit": "#!/bin/sh\necho 'not now' >&2\nexit 1\n" });
    chmodSync(join(top, ".git/hooks/pre-commit"), 0o755);
    const refused = await lab(folder, ["register", "study.yaml"], env);
    expect([refused.status, refused.stderr]).toEqual([0, expect.stringContaining("committed to git: not now")]);
    expect((await json(folder, ["verify"], 0, env)).studies[0].committed).toBe("none");
    rmSync(join(top, ".git/hooks/pre-commit"));
    await json(folder, ["deviation", "add", "s", "--reason", "A note."], 0, env);
    await json(folder, ["run", "s"], 0, env);
    expect(git("log", "--format=%s")).toBe("Record the study s: inconclusive\n");
    const paths = git("ls-tree", "-r", "--name-only", "HEAD").trim().split("\n");
    expect(paths.filter((path) => !/^my lab\/(journal\.jsonl|studies\/s\/[^.])/.test(path))).toEqual([]);
    expect(git("diff", "--cached", "--name-only")).toBe("work.txt\n");
    expect((await json(folder, ["verify"], 0, env)).studies[0].committed).toBe("all");

    const found = async () =>
      (await json(folder, ["verify"], 1, env)).studies[0].problems.map(({ message }) => message);
    forge(folder, (all) => all.slice(0, 2));
    expect(await found()).toEqual([expect.stringContaining("was cut short")]);
    // Rewriting the commit too leaves the old one in the reflog.
    forge(folder, (all) => all.map((event) => (event.reason ? { ...event, reason: "Another note." } : event)));
    git("commit", "--quiet", "--all", "--amend", "--no-edit");
    expect(await found()).toEqual([expect.stringContaining("was rebuilt")]);
    for (const path of ["studies", "journal.jsonl"]) rmSync(join(folder, path), { recursive: true });
    git("commit", "--quiet", "--all", "--message", "Tidy");
    expect(await found()).toEqual([expect.stringContaining("its folder is gone")]);
  });
});
