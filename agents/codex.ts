import type { Agent } from "./agent.ts";

const command = [
  // Its own sandbox can't start inside the lab's.
  'codex exec --skip-git-repo-check -s danger-full-access -m "$LAB_MODEL"',
  // It ignores OPENAI_BASE_URL.
  "-c model_provider=lab -c model_providers.lab.name=lab -c model_providers.lab.wire_api=responses",
  '-c model_providers.lab.base_url="$OPENAI_BASE_URL" -c model_providers.lab.env_key=OPENAI_API_KEY',
  "-c analytics.enabled=false -c check_for_update_on_startup=false -c features.plugins=false -",
].join(" ");

export const codex: Agent = {
  title: "Codex",
  program: "codex",
  install: "npm install -g @openai/codex",
  apis: ["openai", "openai-responses"],
  command: () => command,
  variables: {},
  instructionFiles: [["AGENTS.override.md"], ["AGENTS.md"]],
  skillFolders: [".agents/skills", ".codex/skills"],
};
