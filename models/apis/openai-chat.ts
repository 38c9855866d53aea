import { isObject, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../input/json.ts";
import { messagesOf, type Prompt } from "../chat.ts";
import { textOf } from "../content.ts";
import { type ApiAnswer, setStop, type WireFormat } from "./answer.ts";
import { type ApiEndpoint, controlTokens, flatFields } from "./api.ts";
import { readUsage } from "./openai-usage.ts";

/** Adds a tool call, or a piece of one. Some servers stream every call at index 0, so the index alone is not enough. */
function readToolCall(call: Json, place: string, isWhole: boolean, { tools }: ApiAnswer): void {
  const part = objectOf(call.function ?? call.custom);
  const [id, name] = [stringOf(call.id), stringOf(part.name)];
  const input = isObject(part.arguments) ? JSON.stringify(part.arguments) : stringOf(part.arguments ?? part.input);
  const here = tools.filter((tool) => tool.place === place);
  const open = here.findLast((tool) => id !== "" && tool.id === id) ?? here.at(-1);
  const isAnother = (earlier: ApiAnswer["tools"][number]): boolean =>
    (id !== "" && id !== earlier.id) || name !== earlier.name || (input !== "" && isObject(parseJson(earlier.input)));
  if (isWhole || !open || (name !== "" && open.name !== "" && isAnother(open))) tools.push({ place, id, name, input });
  else Object.assign(open, { name: open.name || name, input: open.input + input });
}

function readChoice(choice: Json, answer: ApiAnswer): void {
  const message = objectOf(choice.message ?? choice.delta);
  const text = stringOf(message.content) || textOf(message.content);
  // Mistral's reasoning comes as parts of the content.
  const parts = objectsOf(message.content).flatMap(({ thinking }) => objectsOf(thinking));
  const thinking = stringOf(message.reasoning_content) || stringOf(message.reasoning) || textOf(parts);
  if (choice.index) answer.unread += text.length + thinking.length;
  else Object.assign(answer, { text: answer.text + text, thinking: answer.thinking + thinking });

  const calls = isObject(message.function_call) ? [{ function: message.function_call }] : message.tool_calls;
  for (const [place, call] of objectsOf(calls).entries()) {
    readToolCall(call, JSON.stringify([choice.index, call.index ?? place]), isObject(choice.message), answer);
  }
  if (stringOf(message.refusal)) answer.stop = "refusal";
  if (!choice.finish_reason) return;
  const before = answer.stop;
  setStop(answer, choice.finish_reason);
  if (before === "refusal" || before === "truncated" || before === "failed") answer.stop = before;
  answer.state = "whole";
}

function readCompletion(completion: Json, answer: ApiAnswer): void {
  for (const choice of objectsOf(completion.choices)) readChoice(choice, answer);
  readUsage(completion, answer);
}

const format: WireFormat = {
  body(body, answer) {
    readCompletion(body, answer);
    // An answer that a filter stopped may have no message at all.
    const isAnswer = answer.stop === "refusal" || objectsOf(body.choices).some(({ message }) => isObject(message));
    answer.state = isAnswer ? "closed" : "partial";
  },
  event: readCompletion,
  done(answer) {
    // Some servers never give a `finish_reason`.
    if (answer.state === "whole" || answer.text || answer.tools.length > 0) answer.state = "closed";
  },
  // A client that did not ask for usage expects a choice in every chunk.
  isUnasked: ({ usage, choices }, asked) =>
    isObject(usage) && objectsOf(choices).length === 0 && objectOf(asked.stream_options).include_usage !== true,
};

export const chat: ApiEndpoint = {
  path: "/chat/completions",
  format,
  fields: (parameters, body) => ({
    ...flatFields(parameters, "max_completion_tokens" in body ? "max_completion_tokens" : "max_tokens"),
    ...(body.stream === true && { stream_options: { include_usage: true } }),
  }),
  control: (content, _, rejected) => ({
    messages: [{ role: "user", content }],
    // Some of OpenAI's models reject `max_tokens`, and some other servers its newer name.
    ...("max_completion_tokens" in rejected && { max_completion_tokens: controlTokens }),
  }),
};

export function chatRequest(prompt: Prompt, model: string): Json {
  const { seed, schema, tools = [] } = prompt;
  return {
    model,
    ...(schema && {
      response_format: { type: "json_schema", json_schema: { schema, strict: true, name: "response" } },
    }),
    ...(seed !== undefined && { seed }),
    messages: messagesOf(prompt),
    ...(tools.length > 0 && { tools }),
  };
}
