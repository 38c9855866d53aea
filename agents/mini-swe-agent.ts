import type { ApiName } from "../models/apis/table.ts";
import type { Agent } from "./agent.ts";
import { plainPreset } from "./parity/preset.ts";

const models: Record<ApiName, string> = {
  anthropic: '-m "anthropic/$LAB_MODEL"',
  openai: '-m "openai/$LAB_MODEL"',
  "openai-responses": '-m "openai/$LAB_MODEL" --model-class litellm_response',
  gemini: '-m "gemini/$LAB_MODEL" -c mini.yaml -c model.model_kwargs.api_base="$GOOGLE_GEMINI_BASE_URL/v1beta"',
};

export const miniSweAgent: Agent = {
  title: "mini-swe-agent",
  program: "mini",
  install: "pipx install mini-swe-agent",
  version: `mini --help | sed -n 's/.*version \\([0-9.]*[0-9]\\).*/\\1/p' | grep -m 1 .`,
  apis: Object.keys(models) as ApiName[],
  // Its own limit of $3 would end a trial unseen, so the lab's limits are the only ones.
  command: (api) => `mini -y --exit-immediately -l 0 ${models[api]} --task="$(cat)"`,
  variables: {
    // LiteLLM would download a price list at each start.
    LITELLM_LOCAL_MODEL_COST_MAP: "True",
    MSWEA_CONFIGURED: "1",
    MSWEA_COST_TRACKING: "ignore_errors",
  },
  instructionFiles: [],
  skillFolders: [],
  overriddenVariables: ["MSWEA_MODEL_NAME"],
  settings: {},
  parity: plainPreset({
    prefix: "mini",
    variables: ["MSWEA_MODEL_NAME", "MSWEA_MINI_CONFIG_PATH"],
    modelVariable: "MSWEA_MODEL_NAME",
    // Its one settings file, .env, is mostly keys. A trial needs none of them, so only the variables are watched.
    files: ["mini.yaml"],
    above: [],
    model: [],
  }),
};
