import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { long, main, root, scratch } from "../lab.ts";
import { gitVariables } from "./production.ts";

long("whole studies (skipped without LAB_TEST_LONG)", () => {
  test("the example prints what its README says", async () => {
    const [folder, bin] = [scratch(), scratch({ lab: `#!/bin/sh\nexec '${process.execPath}' '${main}' "$@"\n` })];
    chmodSync(join(bin, "lab"), 0o755);
    cpSync(join(root, "examples/parity"), folder, { recursive: true });
    const env = { ...process.env, ...gitVariables, PATH: `${bin}:${process.env.PATH}`, CACHE: undefined };
    const blocks = [...readFileSync(join(folder, "README.md"), "utf8").matchAll(/```(sh|text)\n(.*?)```/gs)];
    expect(blocks.length).toBeGreaterThan(10);

    let printed = "";
    for (const [, kind, block] of blocks) {
      if (kind === "sh") {
        const shell = spawn("sh", ["-ec", `exec 2>&1\n${block}`], { cwd: folder, env });
        const [output, [status]] = await Promise.all([text(shell.stdout), once(shell, "close")]);
        printed = output;
        expect(status, printed).toBe(block.includes("# exits 1") ? 1 : 0);
        continue;
      }
      for (const line of block.trimEnd().split("\n")) {
        expect(printed).toMatch(new RegExp(line.replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replaceAll("…", ".+")));
      }
    }
  });
});
