import { countOf, type Json, objectOf, objectsOf, stringOf } from "../../input/json.ts";
import { type ChatMessage, type ChatPart, messagesOf, type Prompt, partsOf } from "../chat.ts";
import { textOf } from "../content.ts";
import { type ApiAnswer, setStop, type WireFormat } from "./answer.ts";
import { type ApiEndpoint, flatFields } from "./api.ts";
import { readUsage } from "./openai-usage.ts";

function readItem(item: Json, place: unknown, answer: ApiAnswer): void {
  const type = stringOf(item.type);
  if (!type.endsWith("_call")) return;
  const input = stringOf(item.arguments ?? item.input) || JSON.stringify(item.action ?? item.operation ?? {});
  const name = stringOf(item.name) || type.slice(0, -"_call".length);
  answer.tools.push({ place, name, input });
}

function readResponse(response: Json, answer: ApiAnswer): void {
  readUsage(response, answer);
  if (response.status !== "completed" && response.status !== "incomplete") return;
  const items = objectsOf(response.output);
  // `commentary` is what the model says on its way to the answer.
  const isThinking = ({ type, phase }: Json): boolean => type === "reasoning" || phase === "commentary";
  const said = items.filter((item) => item.type === "message" && !isThinking(item));
  const parts = said.flatMap(({ content }) => objectsOf(content));
  // Some servers stream the items, and leave them out of the last event.
  if (items.length > 0) {
    const thoughts = items.filter(isThinking).map(({ content, summary }) => textOf(content) || textOf(summary));
    Object.assign(answer, { text: textOf(parts), thinking: thoughts.filter(Boolean).join("\n\n"), tools: [] });
    for (const [place, item] of items.entries()) readItem(item, place, answer);
  }
  const searches = items.filter(({ type, action }) => type === "web_search_call" && objectOf(action).type === "search");
  if (searches.length > 0) answer.usage.webSearches = searches.length;
  setStop(answer, objectOf(response.incomplete_details).reason ?? response.status);
  if (parts.some(({ type }) => type === "refusal")) answer.stop = "refusal";
  answer.state = "closed";
}

const format: WireFormat = {
  // llama.cpp calls a response completed even when it has cut it off.
  isCutOff: ({ usage }, asked) => (usage.output ?? 0) >= (countOf(asked.max_output_tokens) ?? Number.POSITIVE_INFINITY),
  body: readResponse,
  event(event, answer) {
    if (event.type === "response.output_text.delta") answer.text += stringOf(event.delta);
    if (event.type === "response.output_item.done") readItem(objectOf(event.item), event.output_index, answer);
    readResponse(objectOf(event.response), answer);
  },
};

export const responses: ApiEndpoint = {
  path: "/responses",
  format,
  fields: (parameters) => flatFields(parameters, "max_output_tokens"),
  control: (input) => ({ input }),
};

/** It shortens a conversation, and takes none of the model's parameters. Its output repeats earlier items. */
export const compact: ApiEndpoint = {
  path: "/responses/compact",
  format: {
    body(body, answer) {
      readUsage(body, answer);
      if (Array.isArray(body.output)) Object.assign(answer, { state: "closed", stop: "end" });
    },
  },
  // If a server can't compact even this, the subject is not to blame.
  control: (input) => ({ input }),
};

function inputPart(part: ChatPart): Json {
  return part.type === "text"
    ? { type: "input_text", text: part.text }
    : { type: "input_image", image_url: part.image_url.url, detail: objectOf(part.image_url).detail ?? "auto" };
}

function itemsOf(message: ChatMessage): Json[] {
  const parts = partsOf(message);
  const content = parts.every(({ type }) => type === "text") ? textOf(parts) : parts.map(inputPart);
  if (message.role === "tool")
    return [{ type: "function_call_output", call_id: message.tool_call_id, output: content }];
  const calls = message.role === "assistant" ? (message.tool_calls ?? []) : [];
  return [
    ...(parts.length > 0 || calls.length === 0 ? [{ type: "message", role: message.role, content }] : []),
    ...calls.map(({ id, function: call }) => ({ type: "function_call", call_id: id, ...call })),
  ];
}

export function responsesRequest(prompt: Prompt, model: string): Json {
  const { schema } = prompt;
  // Unlike the chat API, this one makes a tool strict and keeps the conversation, unless it is told not to.
  const tools = (prompt.tools ?? []).map((tool) => ({
    type: "function",
    strict: false,
    parameters: { type: "object", properties: {} },
    ...tool.function,
  }));
  return {
    model,
    store: false,
    ...(schema && { text: { format: { type: "json_schema", name: "response", schema, strict: true } } }),
    input: messagesOf(prompt).flatMap(itemsOf),
    ...(tools.length > 0 && { tools }),
  };
}
