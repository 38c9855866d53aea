import type { Agent } from "./agent.ts";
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
