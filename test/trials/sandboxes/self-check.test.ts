import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Rig } from "../../../trials/sandboxes/checks/rig.ts";
import { hostSandbox } from "../../../trials/sandboxes/host.ts";
import type { Sandbox } from "../../../trials/sandboxes/sandbox.ts";
import { checks } from "../../../trials/sandboxes/self-check.ts";
import { kinds } from "../../lab.ts";

describe.each(kinds)("%s", (kind) => {
  let folder: string, sandbox: Sandbox, rig: Rig;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "lab-test-"));
    ({ sandbox } = await hostSandbox({ lab: join(folder, "lab") }, kind));
    rig = new Rig(sandbox);
  });
  afterAll(async () => {
    await rig?.close();
    await sandbox?.close();
    rmSync(folder, { recursive: true });
  });

  for (const check of checks.filter(({ contained }) => !contained || kind !== "process")) {
    test(check.name, async () => {
      expect(await rig.run(check)).toBeUndefined();
    });
  }
});
