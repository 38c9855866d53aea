import { shellWord } from "../common/text.ts";
import type { Agent } from "./agent.ts";

const settings = {
  security: { auth: { selectedType: "gemini-api-key" } },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
};

export const gemini: Agent = {
  title: "Gemini CLI",
  program: "gemini",
  install: "npm install -g @google/gemini-cli",
  apis: ["gemini"],
  command: () =>
    [
      `printf %s ${shellWord(JSON.stringify(settings))} > "$HOME/.lab-gemini.json"`,
      'GEMINI_CLI_SYSTEM_SETTINGS_PATH="$HOME/.lab-gemini.json" gemini -m "$LAB_MODEL" --approval-mode yolo',
    ].join("\n"),
  variables: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
  instructionFiles: [["GEMINI.md"]],
  skillFolders: [".gemini/skills", ".agents/skills"],
};
