import { shellWord } from "../common/text.ts";
import type { ApiName } from "../models/apis/table.ts";
import type { Agent } from "./agent.ts";
import { plainPreset } from "./parity/preset.ts";

/** OpenCode has these packages built in, and fills in `{env:NAME}` itself. */
const providers: Record<ApiName, [npm: string, baseURL: string, key: string]> = {
  anthropic: ["@ai-sdk/anthropic", "{env:ANTHROPIC_BASE_URL}/v1", "ANTHROPIC_API_KEY"],
  openai: ["@ai-sdk/openai-compatible", "{env:OPENAI_BASE_URL}", "OPENAI_API_KEY"],
  "openai-responses": ["@ai-sdk/openai", "{env:OPENAI_BASE_URL}", "OPENAI_API_KEY"],
  gemini: ["@ai-sdk/google", "{env:GOOGLE_GEMINI_BASE_URL}/v1beta", "GEMINI_API_KEY"],
};

function command(api: ApiName): string {
  const [npm, baseURL, key] = providers[api];
  const lab = { npm, options: { baseURL, apiKey: `{env:${key}}` }, models: { "{env:LAB_MODEL}": {} } };
  const config = JSON.stringify({ provider: { lab }, small_model: "lab/{env:LAB_MODEL}", share: "disabled" });
  // With a title, it spends no call on making one up.
  return `OPENCODE_CONFIG_CONTENT=${shellWord(config)} opencode run --auto --title trial -m "lab/$LAB_MODEL"`;
}

const configs = [".opencode/opencode.jsonc", ".opencode/opencode.json", "opencode.jsonc", "opencode.json"];
const folders = ["agent", "agents", "command", "commands", "plugin", "plugins", "skill", "skills", "tool", "tools"];

export const opencode: Agent = {
  title: "OpenCode",
  program: "opencode",
  install: "npm install -g opencode-ai",
  version: "opencode --version",
  apis: Object.keys(providers) as ApiName[],
  command,
  variables: {
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
  },
  instructionFiles: [["AGENTS.md"], ["CLAUDE.md"]],
  skillFolders: [".opencode/skills", ".claude/skills", ".agents/skills"],
  overriddenVariables: ["OPENCODE_CONFIG_CONTENT"],
  settings: Object.fromEntries(
    configs.map((path) => [path, { model: "model", overridden: ["small_model"], servers: "mcp" }]),
  ),
  parity: plainPreset({
    prefix: "opencode",
    variables: ["OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_AUTOCOMPACT"],
    home: {
      path: ".config/opencode",
      place: `\${XDG_CONFIG_HOME:-$HOME/.config}/opencode`,
      names: ["opencode.json", "opencode.jsonc", "AGENTS.md", ...folders],
    },
    files: [
      ...configs,
      ...folders.map((name) => `.opencode/${name}`),
      ...[".claude/skills", ".agents/skills"].flatMap((path) => [path, `~/${path}`]),
      "~/.claude/CLAUDE.md",
    ],
    above: ["AGENTS.md", "CLAUDE.md"],
    model: [...configs, "~/.config/opencode/opencode.jsonc", "~/.config/opencode/opencode.json"].map((file) => [
      file,
      "model",
    ]),
  }),
};
