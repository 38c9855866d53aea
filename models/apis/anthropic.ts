import { countOf, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../input/json.ts";
import type { StopReason } from "../call.ts";
import {
  type ChatMessage,
  type ChatPart,
  inlineImage,
  inTurns,
  isSystem,
  messagesOf,
  type Prompt,
  partsOf,
} from "../chat.ts";
import { type ApiAnswer, setStop, type WireFormat } from "./answer.ts";
import { controlTokens, flatFields, type ModelApi } from "./api.ts";

const stops = new Map<string, StopReason>([
  ["end_turn", "end"],
  ["stop_sequence", "end"],
  ["tool_use", "tool-use"],
  ["max_tokens", "truncated"],
  ["model_context_window_exceeded", "truncated"],
  ["refusal", "refusal"],
]);

/** Counts in a stream are running totals: each replaces the one before. */
function readUsage(counts: Json, { usage }: ApiAnswer): void {
  usage.input = countOf(counts.input_tokens) ?? usage.input;
  usage.output = countOf(counts.output_tokens) ?? usage.output;
  usage.cacheRead = countOf(counts.cache_read_input_tokens) ?? usage.cacheRead;
  usage.cacheWriteHour = countOf(objectOf(counts.cache_creation).ephemeral_1h_input_tokens) ?? usage.cacheWriteHour;
  const written = countOf(counts.cache_creation_input_tokens);
  if (written !== undefined) usage.cacheWrite = Math.max(0, written - (usage.cacheWriteHour ?? 0));
}

function readBlock(block: Json, place: unknown, answer: ApiAnswer): void {
  answer.text += stringOf(block.text);
  answer.thought += stringOf(block.thinking).length;
  if (!stringOf(block.type).endsWith("tool_use")) return;
  // In a stream the input starts as `{}`, and its text follows in pieces.
  const input = JSON.stringify(block.input ?? {});
  answer.tools.set(place, { name: stringOf(block.name), input: input === "{}" ? "" : input });
}

function readMessage(message: Json, answer: ApiAnswer): void {
  answer.model = stringOf(message.model) || undefined;
  for (const [place, block] of objectsOf(message.content).entries()) readBlock(block, place, answer);
  readUsage(objectOf(message.usage), answer);
  setStop(answer, message.stop_reason, stops);
}

const messages: WireFormat = {
  body(body, answer) {
    readMessage(body, answer);
    answer.counted = answer.usage.output !== undefined;
    if (Array.isArray(body.content)) answer.state = "closed";
  },
  event(event, answer) {
    const delta = objectOf(event.delta);
    switch (event.type) {
      case "message_start":
        readMessage(objectOf(event.message), answer);
        break;
      case "content_block_start":
        readBlock(objectOf(event.content_block), event.index, answer);
        break;
      case "content_block_delta": {
        readBlock(delta, event.index, answer);
        const tool = answer.tools.get(event.index);
        if (tool) tool.input += stringOf(delta.partial_json);
        break;
      }
      case "message_delta":
        readUsage(objectOf(event.usage), answer);
        answer.counted ||= countOf(objectOf(event.usage).output_tokens) !== undefined;
        setStop(answer, delta.stop_reason, stops);
        break;
      case "message_stop":
        answer.state = "closed";
    }
  },
};

const countTokens: WireFormat = {
  body(body, answer) {
    if (countOf(body.input_tokens) !== undefined) Object.assign(answer, { state: "closed", stop: "end" });
  },
};

/** The API requires a limit. */
const defaultMaxTokens = 4096;
/** Claude models from before structured output, which are asked through a tool, as other makers' models are. */
const olderClaude = /claude-(instant|v?2\b|3\b|(sonnet|opus)-4-(0|20))/;

function blockOf(part: ChatPart): Json {
  if (part.type === "text") return { type: "text", text: part.text };
  const { url } = part.image_url;
  const image = inlineImage(url);
  const source = image ? { type: "base64", media_type: image.mediaType, data: image.data } : { type: "url", url };
  return { type: "image", source };
}

function turnOf(message: ChatMessage): { role: string; parts: Json[] } {
  const content = partsOf(message).map(blockOf);
  if (message.role === "tool") {
    return { role: "user", parts: [{ type: "tool_result", tool_use_id: message.tool_call_id, content }] };
  }
  if (message.role !== "assistant") return { role: "user", parts: content };
  const calls = (message.tool_calls ?? []).map(({ id, function: call }) => ({
    type: "tool_use",
    id,
    name: call.name,
    input: objectOf(parseJson(call.arguments)),
  }));
  return { role: "assistant", parts: [...content, ...calls] };
}

function schemaFields(schema: Json, name: string): Json {
  if (name.includes("claude-") && !olderClaude.test(name)) {
    return { output_config: { format: { type: "json_schema", schema } } };
  }
  return {
    tools: [{ name: "json", description: "Respond with a JSON object.", input_schema: schema }],
    tool_choice: { type: "any", disable_parallel_tool_use: true },
  };
}

function request(prompt: Prompt, model: string): Json {
  const all = messagesOf(prompt);
  const system = all.filter(isSystem).flatMap(partsOf).map(blockOf);
  const turns = inTurns(all.filter((message) => !isSystem(message)).map(turnOf));
  const tools = (prompt.tools ?? []).map(({ function: { name, description, parameters } }) => ({
    name,
    ...(description && { description }),
    input_schema: parameters ?? { type: "object" },
  }));
  return {
    model,
    max_tokens: defaultMaxTokens,
    ...(system.length > 0 && { system }),
    messages: turns.map(({ role, parts }) => ({ role, content: parts })),
    ...(tools.length > 0 && { tools }),
    ...(prompt.schema && schemaFields(prompt.schema, model)),
  };
}

export const anthropic: ModelApi = {
  url: "https://api.anthropic.com/v1",
  addsVersion: true,
  keyVariable: "ANTHROPIC_API_KEY",
  urlVariable: "ANTHROPIC_BASE_URL",
  headers: (key) => ({ "anthropic-version": "2023-06-01", ...(key && { "x-api-key": key }) }),
  endpoints: {
    messages: {
      path: "/messages",
      format: messages,
      fields: (parameters) => flatFields(parameters, "max_tokens"),
      control(content, { extra }) {
        // The limit must be above any budget for thinking.
        const thinking = countOf(objectOf(extra?.thinking).budget_tokens) ?? 0;
        return { messages: [{ role: "user", content }], max_tokens: thinking + controlTokens };
      },
    },
    "count-tokens": { path: "/messages/count_tokens", format: countTokens, fields: () => ({}) },
  },
  promptEndpoint: "messages",
  request,
  cacheRates: { read: 0.1, write: 1.25 },
};
