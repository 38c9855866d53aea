import { shellWord } from "../common/text.ts";
import type { Agent } from "./agent.ts";
import { plainPreset } from "./parity/preset.ts";

/**
 * Gemini CLI takes these settings only from a file. A parity fixture may have put one there, with comments in it.
 * It picks models of its own for small jobs and subagents, unless it is overridden.
 * It runs a task that starts with `/` and rewrites one with `@`, but passes on the text after a custom command as it is.
 */
const prepare = `const fs = require("fs"), home = process.env.HOME + "/.gemini/", file = home + "settings.json";
const own = fs.existsSync(file) ? eval("(" + (fs.readFileSync(file, "utf8").trim() || "{}") + "\\n)") : {};
const set = (keys, more) => Object.assign(keys.reduce((tree, key) => (tree[key] ??= {}), own), more);
set(["security", "auth"], { selectedType: "gemini-api-key" });
set(["privacy"], { usageStatisticsEnabled: false });
set(["telemetry"], { enabled: false });
set(["general"], { enableAutoUpdate: false, enableAutoUpdateNotification: false });
const matches = [{ overrideScope: "core" }, { model: "base" }, { isChatModel: true }];
const overrides = matches.map((match) => ({ match, modelConfig: { model: process.env.LAB_MODEL } }));
set(["modelConfigs"], { customOverrides: [...overrides, ...(own.modelConfigs?.customOverrides ?? [])] });
fs.mkdirSync(home + "commands", { recursive: true });
fs.writeFileSync(file, JSON.stringify(own));
fs.writeFileSync(home + "commands/user-task.toml", "prompt = \\"\\"");
const task = fs.readFileSync(0, "utf8");
fs.writeFileSync(home + "task", /^\\s*\\/|@/.test(task) ? "/user-task\\n" + task : task);`;

const configured = ["settings.json", "skills", "agents", "commands", "hooks", "policies"];

export const gemini: Agent = {
  title: "Gemini CLI",
  program: "gemini",
  install: "npm install -g @google/gemini-cli",
  version: "gemini --version",
  apis: ["gemini"],
  command: () => `node -e ${shellWord(prepare)} &&\ngemini -m "$LAB_MODEL" --approval-mode yolo < "$HOME/.gemini/task"`,
  variables: { GEMINI_CLI_TRUST_WORKSPACE: "true", GEMINI_SANDBOX: "false" },
  instructionFiles: [["GEMINI.md"]],
  skillFolders: [".gemini/skills", ".agents/skills"],
  imports: true,
  overriddenVariables: ["GEMINI_MODEL"],
  settings: {
    ".gemini/settings.json": {
      model: "model.name",
      overridden: ["tools.sandbox", "general.defaultApprovalMode"],
      hooks: "hooks",
      servers: "mcpServers",
    },
  },
  parity: plainPreset({
    prefix: "gemini",
    variables: ["GEMINI_MODEL", "GEMINI_SYSTEM_MD"],
    modelVariable: "GEMINI_MODEL",
    home: {
      path: ".gemini",
      place: `\${GEMINI_CLI_HOME:-$HOME}/.gemini`,
      names: [...configured, "GEMINI.md", "extensions"],
    },
    files: [
      ...configured.map((name) => `.gemini/${name}`),
      ".gemini/system.md",
      ".agents/skills",
      "~/.agents/skills",
      "/etc/gemini-cli",
    ],
    above: ["GEMINI.md"],
    model: [
      [".gemini/settings.json", "model", "name"],
      ["~/.gemini/settings.json", "model", "name"],
    ],
  }),
};
