import type { Agent, SettingsFile } from "./agent.ts";
import { claudeParity } from "./parity/claude-code.ts";

const families = ["haiku", "sonnet", "opus", "fable"];

const settings: SettingsFile = {
  model: "model",
  overridden: ["sandbox", "permissions.defaultMode"],
  hooks: "hooks",
  enabling: ["enabledMcpjsonServers", "enableAllProjectMcpServers"],
};

export const claudeCode: Agent = {
  title: "Claude Code",
  program: "claude",
  install: "npm install -g @anthropic-ai/claude-code",
  version: "claude --version",
  apis: ["anthropic"],
  // It would run a task that starts with a slash as a command. Its own sandbox can't start inside the lab's.
  command: () =>
    `sed '1s|^/| /|' | claude -p --dangerously-skip-permissions --settings '{"sandbox":{"enabled":false}}'`,
  variables: {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
    // Without it, Claude Code won't skip permissions as root, which is the user of most images.
    IS_SANDBOX: "1",
  },
  instructionFiles: [["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"], ["AGENTS.md"]],
  skillFolders: [".claude/skills"],
  imports: true,
  settings: {
    ".claude/settings.json": settings,
    ".claude/settings.local.json": settings,
    ".mcp.json": { servers: "mcpServers" },
  },
  // It picks models of its own for small jobs and subagents, unless it is told which to use.
  modelVariables: (main, byRole) => ({
    ANTHROPIC_MODEL: main,
    ...Object.fromEntries(
      families.map((each) => [`ANTHROPIC_DEFAULT_${each.toUpperCase()}_MODEL`, byRole[each] ?? main]),
    ),
    // It turns tool search off behind any base URL, which would make it another agent than the one in use.
    ENABLE_TOOL_SEARCH: "true",
  }),
  parity: claudeParity,
};
