import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { lab, long, noBubblewrap, root, scratch } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { json } from "../study.ts";
import { feature, shop } from "./shop.ts";

/** Stands in for Claude Code: it sends its instructions to the model, and does the task only if it has some. */
const claude = `#!/bin/sh
name=$(sed -n 's/^Add //p')
node -e '
  const body = { model: process.env.LAB_MODEL, max_tokens: 9, messages: [{ role: "user", content: "Task. " + process.argv[1] }] };
  const headers = { "x-api-key": process.env.ANTHROPIC_API_KEY, "content-type": "application/json" };
  fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", headers, body: JSON.stringify(body) }).then((r) => r.text());
' "$(cat CLAUDE.md 2>/dev/null)"
[ ! -f CLAUDE.md ] || echo "VALUE=$name" > "src/$name.sh"
`;

long("docs/coding-agents.md", () => {
  describe.skipIf(noBubblewrap)("needs bubblewrap", () => {
    test("its three commands go from a repository to a replicated verdict", { timeout: 300_000 }, async () => {
      const { url } = await modelServer();
      const settings = stringify({
        models: { large: { api: "anthropic", name: "m", url, price: { input: 1, output: 1 } } },
      });
      const { folder, repository, commit } = shop(
        { "CLAUDE.md": "Each file in src sets VALUE to its own name.\n" },
        settings,
      );
      const commits = Array.from({ length: 15 }, (_, at) => commit(`Add f${at}`, feature(`f${at}`)));
      const tools = scratch({ "bin/claude": claude, "bin/pytest": '#!/bin/sh\nshift; exec sh run-tests.sh "$@"\n' });
      for (const name of ["claude", "pytest"]) chmodSync(join(tools, "bin", name), 0o755);
      const env = { PATH: `${tools}/bin:${process.env.PATH}` };

      const [, block] = /```sh\n(.*?)```/s.exec(readFileSync(join(root, "docs/coding-agents.md"), "utf8"));
      const commands = block
        .trim()
        .split("\n")
        .map((line) => line.match(/"[^"]*"|\S+/g).slice(1));
      expect(commands.map(([name]) => name)).toEqual(["cases", "register", "run"]);
      for (const words of commands) {
        const args = words.map((word) => (word === "../shop" ? repository : word.replaceAll('"', "")));
        const { status, stdout, stderr } = await lab(folder, args, env);
        expect(status, stdout + stderr).toBe(0);
      }

      const findings = await json(folder, ["findings", "shop"]);
      expect(findings.verdict, findings.answer).toBe("helps");
      const fixed = findings.stages.map(({ comparisons }) => comparisons.find(({ outcome }) => outcome === "fixed"));
      expect(fixed).toMatchObject([
        { gained: 10, lost: 0 },
        { gained: 5, lost: 0 },
      ]);
      const heldOut = readFileSync(join(folder, "protocols/shop/held-out.jsonl"), "utf8");
      expect(commits.filter((each) => heldOut.includes(`"commit":"${each}"`))).toEqual(commits.slice(10));
      const { stdout } = await lab(folder, ["check", "protocols/shop/study.yaml"], env);
      expect(stdout).toContain("about 4 points of success and 20% of cost");
      expect(stdout).toMatch(
        /Stage main, with 10 independent cases, can show only a gain of about \d\d points or more/,
      );
    });
  });
});
