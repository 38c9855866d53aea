import { countOf, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../input/json.ts";
import type { Usage } from "../call.ts";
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
import { type ApiAnswer, setStop, type WireFormat, wholeIf } from "./answer.ts";
import { controlTokens, flatFields, type ModelApi, typedError } from "./api.ts";

/** Counts in a stream are running totals: each replaces the one before. */
function readTokens<Counted extends Partial<Usage>>(counts: Json, usage: Counted): Counted {
  usage.input = countOf(counts.input_tokens) ?? usage.input;
  usage.output = countOf(counts.output_tokens) ?? usage.output;
  usage.cacheRead = countOf(counts.cache_read_input_tokens) ?? usage.cacheRead;
  usage.cacheWriteHour = countOf(objectOf(counts.cache_creation).ephemeral_1h_input_tokens) ?? usage.cacheWriteHour;
  const written = countOf(counts.cache_creation_input_tokens);
  if (written !== undefined) usage.cacheWrite = Math.max(0, written - (usage.cacheWriteHour ?? 0));
  return usage;
}

/** Factors on the listed price, which the price list does not have. */
const surcharges = { fast: 2, onlyInUs: 1.1 };

function readUsage(counts: Json, answer: ApiAnswer): void {
  const { usage } = answer;
  readTokens(counts, usage);
  usage.webSearches = countOf(objectOf(counts.server_tool_use).web_search_requests) ?? usage.webSearches;
  const factor =
    (counts.speed === "fast" ? surcharges.fast : 1) * (counts.inference_geo === "us" ? surcharges.onlyInUs : 1);
  if (factor > 1) answer.surcharge = factor;

  // The counts above leave out an advisor, a compaction and a model that declined.
  const iterations = objectsOf(counts.iterations);
  if (iterations.length === 0) return;
  const none = (): Usage => ({ input: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, output: 0 });
  answer.iterations = iterations.map((each) => ({
    model: stringOf(each.model) || undefined,
    usage: readTokens(each, none()),
  }));
  const has = (type: string): boolean => iterations.some((each) => each.type === type);
  if (!has("message") && !has("fallback_message")) answer.iterations.push({ usage: readTokens(counts, none()) });
  // The response then bears the fallback's name, which is no change of the model that was asked for.
  if (has("fallback_message")) answer.model = undefined;
}

function readBlock(block: Json, place: unknown, answer: ApiAnswer): void {
  answer.text += stringOf(block.text);
  answer.thinking += stringOf(block.thinking);
  if (!stringOf(block.type).endsWith("tool_use")) return;
  // In a stream the input starts as `{}`, and its text follows in pieces.
  const input = JSON.stringify(block.input ?? {});
  answer.tools.push({ place, name: stringOf(block.name), input: input === "{}" ? "" : input });
}

function readMessage(message: Json, answer: ApiAnswer): void {
  answer.model = stringOf(message.model) || undefined;
  for (const [place, block] of objectsOf(message.content).entries()) readBlock(block, place, answer);
  readUsage(objectOf(message.usage), answer);
  setStop(answer, message.stop_reason);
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
        const tool = answer.tools.findLast(({ place }) => place === event.index);
        if (tool) tool.input += stringOf(delta.partial_json);
        break;
      }
      case "message_delta":
        readUsage(objectOf(event.usage), answer);
        answer.counted ||= countOf(objectOf(event.usage).output_tokens) !== undefined;
        setStop(answer, delta.stop_reason);
        break;
      case "message_stop":
        answer.state = "closed";
    }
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
      otherModels: ({ tools, fallbacks }) =>
        [tools, fallbacks].flatMap(objectsOf).flatMap(({ model }) => stringOf(model) || []),
    },
    "count-tokens": {
      path: "/messages/count_tokens",
      format: wholeIf((body) => countOf(body.input_tokens) !== undefined),
    },
  },
  promptEndpoint: "messages",
  request,
  error: typedError,
  cacheRates: { read: 0.1, write: 1.25 },
};
