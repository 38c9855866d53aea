import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { agentNames, agents } from "../../agents/agents.ts";
import { digestOf } from "../../lab/storage/digest.ts";
import { problemOf, refusal } from "../protocols/drafts.ts";
import { freezeStudy, labFor, skill, study } from "./studies.ts";

const armOf = async (...args) => (await freezeStudy(...args)).protocol.arms[1];
const change = { env: { V: "1" } };

describe("the key `agent`", () => {
  test("is frozen as a command and variables, and the protocol's own variables win", async () => {
    const { subject, changes } = await armOf(study({ env: { DISABLE_TELEMETRY: "0" } }));
    expect(subject).toMatchObject({ agent: "claude-code", env: { DISABLE_AUTOUPDATER: "1", DISABLE_TELEMETRY: "0" } });
    expect(subject.run).toEqual([expect.stringContaining("claude -p")]);
    expect(changes).toEqual(["env.DISABLE_TELEMETRY"]);
  });

  test("a preset's text is part of a study's hash, so it never changes by accident", () => {
    const digests = agentNames.map((name) => {
      const { apis, command, variables } = agents[name];
      return `${name} ${digestOf(JSON.stringify([apis.map(command), variables])).slice(7, 19)}`;
    });
    expect(digests).toMatchInlineSnapshot(`
      [
        "claude-code 475f5c81e673",
        "codex cb6e2d6badff",
        "gemini 1ef664bd0c54",
        "opencode 7ed42115d0c6",
        "mini-swe-agent f763a843f45c",
      ]
    `);
  });

  test("a file beside the protocol is not mistaken for one that the preset names", async () => {
    const draft = study(change, { agent: "gemini", model: "flash" });
    expect(
      (await freezeStudy(draft, { "settings.json": "{}" })).warnings.filter(({ code }) => code === "unlisted-file"),
    ).toEqual([]);
  });

  test("with `contained: false` gets a warning", async () => {
    const { warnings } = await freezeStudy(study(change, {}, { contained: false }));
    expect(warnings.map(({ code }) => code)).toContain("uncontained-agent");
  });

  test("another agent is one change, and leaves none of the first one's variables", async () => {
    const { changes, subject } = await armOf(study({ agent: "opencode" }));
    expect(changes).toEqual(["agent"]);
    expect(subject.env).toEqual(agents.opencode.variables);
  });

  test("a command in its place is one change, either way round", async () => {
    expect(await armOf(study({ run: "cat" }))).toMatchObject({
      changes: ["agent"],
      removal: false,
      subject: { env: {} },
    });
    const own = { agent: undefined, run: "cat" };
    expect(await armOf(study({ agent: "claude-code" }, own))).toMatchObject({ changes: ["agent"], removal: false });
  });

  test("a model of another API is one change, though the command differs", async () => {
    const { protocol } = await freezeStudy(study({ model: "flash" }, { agent: "opencode" }));
    expect(protocol.arms[1].changes).toEqual(["model"]);
    expect(protocol.arms.map(({ subject }) => /@ai-sdk\/\w+/.exec(subject.run[0])[0])).toEqual([
      "@ai-sdk/anthropic",
      "@ai-sdk/google",
    ]);
  });

  test("`lab check` refuses a model whose API the agent can't speak", async () => {
    expect(await refusal(stringify(study(change, { agent: "codex" })), labFor())).toMatchObject({
      code: "wrong-api",
      at: { line: 4 },
      message: `Codex can't call "claude", whose API is anthropic: it speaks only openai and openai-responses.`,
      hint: expect.stringContaining("claude-code, opencode, mini-swe-agent"),
    });
  });

  test.each([
    ["wrong-api", study({ model: "gpt" })],
    ["wrong-api", study({ agent: "gemini" })],
    ["wrong-api", study(change, {}, { stages: [{ cases: "cases.csv", with: { model: "flash" } }] })],
    ["no-model", study(change, { model: undefined })],
    ["no-subject", study(change, { run: "cat" })],
    ["no-subject", study(change, { prompt: "{{input}}" })],
    ["bad-value", study(change, { agent: "claude" })],
  ])("%s (%#)", async (code, draft) => {
    const freezing = (async () => freezeStudy(draft))();
    expect(await problemOf(freezing)).toMatchObject({ code });
  });
});

describe("one change", () => {
  const hook = (command) => [{ matcher: "Edit", hooks: [{ type: "command", command }] }];
  const server = { command: "node", args: ["docs-server/main.js"], env: { TOKEN: `\${DOCS_TOKEN}` } };
  const files = {
    "pdf/SKILL.md": skill("pdf", "Reads PDF files", "Run read.sh"),
    "pdf/read.sh": "cat",
    "hook.json": JSON.stringify({
      hooks: { PreToolUse: hook("sh $CLAUDE_PROJECT_DIR/lint.sh a"), PostToolUse: hook("sh lint.sh b") },
    }),
    "hooks.json": JSON.stringify({ hooks: { PreToolUse: hook("echo a"), Stop: hook("echo b") } }),
    "more.json": JSON.stringify({ hooks: { Stop: hook("sh lint.sh") }, effortLevel: "low" }),
    "lint.sh": "true",
    "mcp.json": JSON.stringify({ mcpServers: { docs: server } }),
    "two.json": JSON.stringify({ mcpServers: { docs: server, db: { command: "db" } } }),
    "enable.json": '{ "enabledMcpjsonServers": ["docs"] }',
    "config.toml": '[mcp_servers.docs]\ncommand = "node"\nargs = ["docs-server/main.js"]\n',
    "docs-server/main.js": "1",
    "docs-server/lib/search.js": "2",
    "notes.md": "Always run the whole suite.",
  };
  const settings = ".claude/settings.json";
  const served = { "docs-server": "docs-server" };

  test.each([
    ["a skill", { files: { ".claude/skills/pdf": "pdf" } }],
    ["a hook with its script", { files: { [settings]: "hook.json", "lint.sh": "lint.sh" } }],
    [
      "a server with its code, switch and variable",
      { files: { ".mcp.json": "mcp.json", [settings]: "enable.json", ...served }, env: { DOCS_TOKEN: "t" } },
    ],
    [
      "a server of Codex's",
      { files: { ".codex/config.toml": "config.toml", ...served } },
      { agent: "codex", model: "gpt" },
    ],
    ["a skill beside a command", { files: { ".claude/skills/pdf": "pdf" } }, { agent: undefined, run: "sh -c cat" }],
  ])("%s needs no bundle", async (_, arm, baseline) => {
    expect((await armOf(study(arm, baseline), files)).changes.length).toBeGreaterThan(1);
  });

  test.each([
    ["the skill one and the skill two", { files: { ".claude/skills/one": "pdf", ".claude/skills/two": "pdf" } }],
    ["the skill pdf and files.CLAUDE.md", { files: { ".claude/skills/pdf": "pdf", "CLAUDE.md": "notes.md" } }],
    ["the hook `echo a` and the hook `echo b`", { files: { [settings]: "hooks.json" } }],
    [`and files.${settings}`, { files: { [settings]: "more.json", "lint.sh": "lint.sh" } }],
    ["and files.notes.md", { files: { [settings]: "hook.json", "lint.sh": "lint.sh", "notes.md": "notes.md" } }],
    ["the MCP server docs and the MCP server db", { files: { ".mcp.json": "two.json" } }],
    ["env.OTHER and the MCP server docs", { files: { ".mcp.json": "mcp.json" }, env: { OTHER: "t" } }],
  ])("is not %s", async (words, arm) => {
    const problem = await problemOf(freezeStudy(study(arm), files));
    expect(problem).toMatchObject({ code: "arm-changes-several", message: expect.stringContaining(words) });
  });
});

describe("a setting that the lab overrides", () => {
  const opus = {
    "s.json": '\ufeff{\r\n  // Ours\r\n  "model": "opus",\r\n}',
    "s.toml": 'model = "o"\n',
    "g.json": '{"model":{"name":"g"}}',
    "box.json": '{"sandbox":{"enabled":true}}',
  };

  test.each([
    [".claude/settings.json", "s.json", {}],
    [".claude/settings.local.json", "s.json", { agent: undefined, run: "sh -c 'claude -p'" }],
    [".claude/settings.json", "box.json", {}],
    [".codex/config.toml", "s.toml", { agent: "codex", model: "gpt" }],
    [".gemini/settings.json", "g.json", { agent: "gemini", model: "flash" }],
    ["opencode.json", "s.json", { agent: "opencode" }],
  ])("can't be an arm's change: %s from %s", async (path, source, baseline) => {
    const problem = await problemOf(freezeStudy(study({ files: { [path]: source } }, baseline), opus));
    expect(problem).toMatchObject({ code: "overridden-setting", message: expect.stringContaining(path) });
  });

  test("nor can such a variable", async () => {
    const draft = study({ env: { OPENCODE_CONFIG_CONTENT: "{}" } }, { agent: "opencode" });
    expect(await problemOf(freezeStudy(draft))).toMatchObject({ code: "overridden-setting" });
  });

  test("may be in every arm alike, and may change where no gateway names the model", async () => {
    const files = { ".claude/settings.json": "s.json" };
    expect((await armOf(study({ model: "other" }, { files }), opus)).changes).toEqual(["model"]);
    const own = { agent: undefined, model: undefined, run: "claude -p" };
    expect((await armOf(study({ files }, own), opus)).changes).toEqual(["files..claude/settings.json"]);
  });
});

describe("CLAUDE.md in a repository that has AGENTS.md", () => {
  const files = {
    "repo/AGENTS.md": "Use tabs in every source file.",
    "notes.md": "Always run the whole suite.",
    "both.md": "@AGENTS.md\nAlways run the whole suite.",
    "cases.csv": "id,input,workspace\n1,a,repo\n2,b,repo\n",
  };
  const adds = { files: { "CLAUDE.md": "notes.md" } };

  test.each([{}, { agent: undefined, run: "claude -p" }, { agent: "opencode", files: { "CLAUDE.md": "notes.md" } }])(
    "is two changes, and `lab check` says so (%j)",
    async (baseline) => {
      const arm = baseline.files ? { exclude: ["AGENTS.md"] } : adds;
      const { code, message } = await refusal(stringify(study(arm, baseline)), { ...labFor(), ...files });
      expect(code).toBe("arm-changes-several");
      expect(message).toMatch(
        baseline.files
          ? /also brings in CLAUDE\.md/
          : /only where there is no CLAUDE\.md, so the arm also takes away AGENTS\.md/,
      );
    },
  );

  test("is accepted if it imports AGENTS.md, if that is left out, or as a bundle", async () => {
    for (const draft of [
      study({ files: { "CLAUDE.md": "both.md" } }),
      study(adds, { exclude: ["AGENTS.md"] }),
      study({ ...adds, bundle: "A move." }),
    ]) {
      expect((await armOf(draft, files)).active[0].changes[0].shown).toEqual(["always run the whole suite"]);
    }
  });
});
