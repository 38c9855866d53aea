import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { claudeParity } from "../../agents/parity/claude-code.ts";
import { checkParity } from "../../parity/compare.ts";
import { copiedIn } from "../../parity/copy-in.ts";
import { loadParity } from "../../parity/frozen.ts";
import { observe } from "../../parity/observe.ts";
import { parityLines } from "../../reports/parity/check.ts";
import { marks } from "../../secrets/marks.ts";
import { hostSandbox } from "../../trials/sandboxes/host.ts";
import { scratch, write } from "../lab.ts";
import { production } from "./production.ts";

/** The facts of a trial that has the fixture copied in beneath its own files and variables. */
async function inTrial(parity, { kind, files = {}, env = {} } = {}) {
  const { sandbox } = await hostSandbox({ lab: scratch() }, kind);
  onTestFinished(() => sandbox.close());
  const given = copiedIn(parity, sandbox.kind);
  const placed = (kept, own = {}) => {
    const all = { ...Object.fromEntries(kept.map(({ path, content }) => [path, content])), ...own };
    const folder = scratch(all);
    const executable = (path) => kept.some((file) => file.path === path && file.executable);
    return Object.keys(all).map((path) => ({ path, source: join(folder, path), executable: executable(path) }));
  };
  const spec = {
    files: placed(given.files, files),
    home: placed(given.home),
    mounts: [],
    network: false,
    serves: false,
  };
  return observe(parity, await sandbox.open(spec), { ...given.env, PATH: "/usr/bin:/bin", ...env });
}

test("a trial that is given the fixture matches production, and the two classic drifts are caught", async () => {
  const { capture, fixture, home, project } = production({ ".agent/words.txt": "found" });
  write(project, { "it's here.yaml": `search: hybrid # best\nindex: ${project}/index\n` });
  const watch = ["--file", "it's here.yaml", "--file", "~/.agent", "--env", "MODEL", "--env", "WORDS"];
  const env = { MODEL: "large", WORDS: `${home}/.agent/words.txt` };
  await capture(["v1", ...watch, "--probe", 'words=cat "$WORDS"; echo " in $PWD"'], env);
  const parity = loadParity({ fixture: fixture("v1") });
  expect(parity.facts["probes.words"]).toBe(`found in ${marks.project}`);
  for (const kind of [undefined, "process"]) expect(await inTrial(parity, { kind })).toEqual(parity.facts);

  const files = { "it's here.yaml": "index: ../work/index\nsearch: keyword\n" };
  const report = checkParity(parity, await inTrial({ ...parity, env: { WORDS: parity.env.WORDS } }, { files }), {});
  expect(parityLines(report).filter((line) => line.startsWith("The"))).toEqual([
    "The parity check against production (release v1) failed: 2 differences.",
    'The variable MODEL is "large" in production, and not set in the lab.',
    `The setting search in it's here.yaml is "hybrid" in production, and "keyword" in the lab.`,
  ]);
});

test("the Claude Code preset records what takes effect, and a trial is given it", async () => {
  const { capture, fixture, home, project } = production({
    ".claude/skills/review/SKILL.md": "Review it.",
    "app/.claude/hooks/check.sh": "#!/bin/sh\n",
    "app/CLAUDE.md": "Be brief.",
    "CLAUDE.md": "From above.",
  });
  chmodSync(join(project, ".claude/hooks/check.sh"), 0o755);
  const server = (command) => ({ mcpServers: { search: { command } } });
  const hooks = { Stop: [{ hooks: [{ type: "command", command: `${project}/.claude/hooks/check.sh` }] }] };
  const settings = {
    ".claude/settings.json": { model: "haiku", permissions: { allow: ["Read"] }, env: { SEARCH_TOKEN: "s3cret-1" } },
    "app/.claude/settings.json": { model: "sonnet", permissions: { allow: ["Edit", "Read"] }, hooks },
    "app/.claude/settings.local.json": { env: { ANTHROPIC_MODEL: "opus" } },
    "app/.mcp.json": { mcpServers: { search: { command: "shared", args: ["-v"] }, docs: { command: "docs" } } },
    ".claude.json": { ...server("user"), userID: "private", projects: { [project]: server("local"), "/private": {} } },
  };
  write(home, Object.fromEntries(Object.entries(settings).map(([path, value]) => [path, JSON.stringify(value)])));
  await capture(["v1", "--preset", "claude-code"], { ANTHROPIC_MODEL: "from-the-shell" });
  const parity = loadParity({ fixture: fixture("v1") });
  expect(JSON.stringify(parity)).not.toMatch(/private|s3cret|lab-test-/);
  expect(parity.facts).toMatchObject({
    "claude.model": "opus",
    "claude.permissions.allow": '["Edit", "Read"]',
    "claude.hooks.Stop.0.hooks.0.command": `${marks.project}/.claude/hooks/check.sh`,
    "claude.mcp.search.command": "local",
    "claude.mcp.docs.command": "docs",
    "files.~/.claude/skills/review/SKILL.md": expect.stringMatching(/^1 line, sha256:/),
    "files..claude/hooks/check.sh": expect.stringMatching(/executable$/),
  });
  expect(parity.facts).not.toHaveProperty(["claude.mcp.search.args"]);

  const env = { SEARCH_TOKEN: "another-1" };
  const facts = await inTrial(parity, { env: { ...env, ANTHROPIC_MODEL: "haiku" } });
  const arms = { small: { facts, against: "baseline", changes: ["env.ANTHROPIC_MODEL"] } };
  const report = checkParity(parity, await inTrial(parity, { env }), arms);
  // The version is that of whichever `claude` the test machine has.
  const failed = report.differences.map(({ fact }) => fact).filter((fact) => fact !== "probes.claude-version");
  expect(failed).toEqual(["files.../CLAUDE.md"]);
  expect(report.inert).toEqual([{ arm: "small", change: "env.ANTHROPIC_MODEL", fails: true }]);
});

test("managed settings beat the rest, and the variable beats `model`", () => {
  const files = new Map([
    ["/etc/claude-code/managed-settings.json", { model: "managed", disableAllHooks: true }],
    ["/etc/claude-code/managed-mcp.json", { mcpServers: {} }],
    [".claude/settings.local.json", { model: "local", hooks: { Stop: [{ matcher: "" }] } }],
    [".mcp.json", { mcpServers: { docs: { command: "docs" } } }],
  ]);
  expect(claudeParity.facts(files, {})).toEqual({
    "claude.model": "managed",
    "claude.settings.disableAllHooks": "true",
  });
  expect(claudeParity.facts(files, { ANTHROPIC_MODEL: "opus" })["claude.model"]).toBe("opus");
});
