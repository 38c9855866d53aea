import type { Agent } from "./agent.ts";

export const miniSweAgent: Agent = {
  title: "mini-swe-agent",
  program: "mini",
  install: "pipx install mini-swe-agent",
  apis: ["anthropic", "openai", "openai-responses"],
  command: (api) =>
    `mini -y --exit-immediately -m "${api === "anthropic" ? api : "openai"}/$LAB_MODEL" --task="$(cat)"`,
  variables: {
    // LiteLLM would download a price list at each start.
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    MSWEA_CONFIGURED: "1",
    MSWEA_COST_TRACKING: "ignore_errors",
  },
  instructionFiles: [],
  skillFolders: [],
};
