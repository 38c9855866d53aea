import type { Agent } from "./agent.ts";

export const claudeCode: Agent = {
  title: "Claude Code",
  program: "claude",
  install: "npm install -g @anthropic-ai/claude-code",
  apis: ["anthropic"],
  command: () => "claude -p --dangerously-skip-permissions",
  variables: {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
    // Without it, Claude Code won't skip permissions as root, which is the user of most images.
    IS_SANDBOX: "1",
  },
  instructionFiles: [["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"], ["AGENTS.md"]],
  skillFolders: [".claude/skills"],
};
