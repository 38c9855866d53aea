import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lab, long, scratch, write } from "../lab.ts";

long("the pre-push hook", () => {
  test("checks every commit that is new to the remote, and leaves a user's hook alone", async () => {
    const token = `ghp${"_"}${"a1B2".repeat(9)}`;
    const allow = "leaks: { allow: [{ kind: home-path, in: notes, reason: Our own. }] }";
    const [folder, remote] = [scratch({ "my lab/lab.yaml": allow, "old.txt": "10.0.0.1\n" }), scratch()];
    const env = { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null", NODE_EXTRA_CA_CERTS: undefined };
    const git = (...args) =>
      spawnSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], {
        cwd: folder,
        env,
        encoding: "utf8",
      });
    const commit = (files, message = "Work") => {
      write(folder, files);
      git("add", "-A");
      git("commit", "-m", message);
    };
    const install = () => lab(join(folder, "my lab"), ["leaks", "--install-hook"], { GIT_CONFIG_GLOBAL: "/dev/null" });
    git("init", "--bare", remote);
    git("init", "-b", "main");
    git("remote", "add", "origin", remote);
    commit({});
    expect(git("push", "origin", "main").status).toBe(0);
    expect((await install()).status).toBe(0);

    commit({ "old.txt": "10.0.0.1\nmore\n", "my lab/notes/a.txt": "/home/ada/x\n" });
    expect(git("push", "origin", "main").status).toBe(0);

    git("checkout", "-b", "side");
    commit({ "my lab/key.txt": `first\n++ bar\r${token}\n` }, "Seen on 192.168.1.4");
    commit({ "my lab/key.txt": "gone\n" });
    git("checkout", "main");
    commit({ "other.txt": "x\n" });
    git("merge", "--no-commit", "side");
    commit({ "other.txt": "x\n/Users/ada\n" });
    const { status, stdout, stderr } = git("push", "origin", "main:fresh");
    expect(status).toBe(1);
    expect(stdout.match(/^ {2}.*:\d+: .*/gm).map((line) => line.replace(/commit \w+ adds /, "").trim())).toEqual([
      expect.stringMatching(/^key\.txt:2: a (secret|key)/),
      "commit message:1: a private address, 192.168.1.4",
      "../other.txt:2: a home path, /Users/ada",
    ]);
    expect(stdout + stderr).not.toContain(token);

    write(folder, { ".git/hooks/pre-push": "#!/bin/sh\nmake test\n" });
    expect(await install()).toMatchObject({ status: 1, stderr: expect.stringContaining('leaks --push "$1"') });
    expect(readFileSync(join(folder, ".git/hooks/pre-push"), "utf8")).toBe("#!/bin/sh\nmake test\n");
  });
});
