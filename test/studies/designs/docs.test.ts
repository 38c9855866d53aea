import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { long, root } from "../../lab.ts";
import { json, labWith, numbered, protocol } from "../../study.ts";

const examples = [...readFileSync(join(root, "docs/designs.md"), "utf8").matchAll(/^## (.+)\n\n```yaml\n([^`]+)```/gm)];
const labels = (n) => ({ repo: n % 12, user: n % 10, kind: n % 2 ? "rule" : "control", relevant: "a;b" });

long("whole studies (skipped without LAB_TEST_LONG)", () => {
  test("every example of the page is checked", () => {
    expect(examples.length).toBe(readFileSync(join(root, "docs/designs.md"), "utf8").split("```yaml").length - 1);
  });

  test.each(examples.map(([, name, text]) => [name, text]))(
    "the example under %s is a valid protocol",
    async (_, text) => {
      const files = { "cases.csv": numbered(60, labels), "fresh.csv": numbered(60, labels, 101) };
      const checked = await json(labWith(protocol("echo $V $WEIGHTS", parse(text)), files), ["check", "study.yaml"]);
      expect(checked.warnings.map(({ code }) => code)).not.toContain("unused-key");
    },
  );
});
