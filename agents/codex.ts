import type { Agent } from "./agent.ts";
import { plainPreset } from "./parity/preset.ts";

const command = [
  // Its own sandbox can't start inside the lab's.
  'codex exec --skip-git-repo-check --dangerously-bypass-approvals-and-sandbox -m "$LAB_MODEL"',
  // Unless it trusts the project, it ignores the skills, hooks and MCP servers in .codex.
  "--trust --dangerously-bypass-hook-trust",
  // It ignores OPENAI_BASE_URL.
  "-c model_provider=lab -c model_providers.lab.name=lab -c model_providers.lab.wire_api=responses",
  '-c model_providers.lab.base_url="$OPENAI_BASE_URL" -c model_providers.lab.env_key=OPENAI_API_KEY',
  // On a busy machine it would start without an MCP server that is slow to answer.
  "-c mcp_optional_startup_grace_ms=30000",
  "-c analytics.enabled=false -c check_for_update_on_startup=false -c features.plugins=false -",
].join(" ");

export const codex: Agent = {
  title: "Codex",
  program: "codex",
  install: "npm install -g @openai/codex",
  version: "codex --version",
  apis: ["openai", "openai-responses"],
  command: () => command,
  variables: {},
  instructionFiles: [["AGENTS.override.md"], ["AGENTS.md"]],
  skillFolders: [".agents/skills", ".codex/skills"],
  settings: {
    ".codex/config.toml": {
      model: "model",
      overridden: ["model_provider", "sandbox_mode", "approval_policy"],
      hooks: "hooks",
      servers: "mcp_servers",
    },
    ".codex/hooks.json": { hooks: "hooks" },
  },
  parity: plainPreset({
    prefix: "codex",
    variables: [],
    home: {
      path: ".codex",
      place: `\${CODEX_HOME:-$HOME/.codex}`,
      variable: "CODEX_HOME",
      names: ["config.toml", "hooks.json", "AGENTS.md", "AGENTS.override.md", "rules", "skills"],
    },
    files: [".codex", ".agents/skills", "~/.agents/skills", "/etc/codex"],
    above: ["AGENTS.md", "AGENTS.override.md"],
    model: [
      [".codex/config.toml", "model"],
      ["~/.codex/config.toml", "model"],
    ],
  }),
};
