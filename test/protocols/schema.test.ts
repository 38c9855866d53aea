import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lab, root, scratch } from "../lab.ts";

test("the shipped JSON Schema is the one that lab checks drafts with (`npx vitest -u` renews it)", async () => {
  const folder = scratch();
  await lab(folder, ["init"]);
  await expect(readFileSync(join(folder, "protocol.schema.json"), "utf8")).toMatchFileSnapshot(
    join(root, "protocol.schema.json"),
  );
});
