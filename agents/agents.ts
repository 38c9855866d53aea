import { posix } from "node:path";
import type { Agent, SettingsFile } from "./agent.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { miniSweAgent } from "./mini-swe-agent.ts";
import { opencode } from "./opencode.ts";

export const agents = {
  "claude-code": claudeCode,
  codex,
  gemini,
  opencode,
  "mini-swe-agent": miniSweAgent,
} satisfies Record<string, Agent>;

export type AgentName = keyof typeof agents;

export const agentNames = Object.keys(agents) as AgentName[];

const all: Agent[] = Object.values(agents);

/** The name of any agent's instruction file, in whatever folder. */
export const instructionNames: ReadonlySet<string> = new Set(
  all.flatMap(({ instructionFiles }) => instructionFiles.flat().map((path) => posix.basename(path))),
);

export const settingsFiles: ReadonlyMap<string, SettingsFile> = new Map(
  all.flatMap(({ settings }) => Object.entries(settings)),
);

const skillFolders = [...new Set(all.flatMap((agent) => agent.skillFolders))];

/** The folder of the skill that this path belongs to, for any agent. */
export function skillOf(path: string): string | undefined {
  const folder = skillFolders.find((each) => path.startsWith(`${each}/`));
  return folder && `${folder}/${path.slice(folder.length + 1).split("/")[0]}`;
}

/** The agents that these commands plainly start. */
export function agentsRunBy(steps: readonly string[]): Agent[] {
  const start = String.raw`(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|exec|env|npx|timeout \S+)\s+)*(?:\S*/)?`;
  return all.filter(({ program }) => steps.some((step) => new RegExp(`${start}${program}(?!\\S)`).test(step)));
}

/** The agent whose parity preset has this fact, such as `claude.model`. */
export function agentOfFact(fact: string): Agent | undefined {
  return all.find(({ parity }) => fact.startsWith(`${parity.prefix}.`));
}
