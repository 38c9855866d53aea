import { countOf, isObject, type Json, objectOf, objectsOf, parseJson, stringOf } from "../../input/json.ts";
import type { Content, Tokens } from "./entry.ts";

const interruption = /^(\[Request interrupted by user[^\]\n]*\]|Interrupted by user\.?)$/;
const limits = new Set(["max_tokens", "length", "model_context_window_exceeded"]);
/** Claude Code writes these as the user's words. */
const harness =
  /^(<(system-reminder|command-(name|message)|local-command-\w+|bash-\w+|task-notification|ide_\w+|teammate-message|[\w-]+-hook)[ >]|\w+ hook feedback:|Caveat: The messages below)/;
const reminder = /<system-reminder>[\s\S]*?(?:<\/system-reminder>|$)/g;

/** The text of a message's content, be it a string, a list of blocks or a tool's JSON. */
export function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  if (Array.isArray(content)) {
    return content.map((block) => (isObject(block) ? stringOf(block.text) : stringOf(block))).join("\n");
  }
  return isObject(content) ? JSON.stringify(content) : "";
}

function userWords(words: string, isPerson: boolean): Content[] {
  const reminders = words.includes("<system-reminder>") ? (words.match(reminder) ?? []) : [];
  const contents = reminders.map((text): Content => ({ type: "injected", text }));
  const text = (reminders.length > 0 ? words.replace(reminder, "") : words).trim();
  if (interruption.test(text)) contents.push({ type: "interrupted", text });
  else if (text) contents.push({ type: isPerson && !harness.test(text) ? "user" : "injected", text });
  return contents;
}

/** A user's or an assistant's message, in the form of either Anthropic's API or OpenAI's. */
export function contentsOf(message: Json, speaker: "person" | "harness" | "assistant"): Content[] {
  const { content } = message;
  const contents: Content[] = [];
  for (const block of typeof content === "string" ? [{ text: content }] : objectsOf(content)) {
    const { type, text, id, name, input, tool_use_id, is_error, content: result }: Json = block;
    if (type === "tool_use") contents.push({ type: "call", id: stringOf(id), tool: stringOf(name), input });
    else if (type === "tool_result") {
      contents.push({ type: "result", id: stringOf(tool_use_id), text: textOf(result), failed: is_error === true });
    } else if (typeof text === "string" && text) {
      if (speaker === "assistant") contents.push({ type: "assistant", text });
      else contents.push(...userWords(text, speaker === "person"));
    }
  }
  if (speaker !== "assistant") return contents;
  for (const call of objectsOf(message.tool_calls)) {
    const { name, arguments: given } = objectOf(call.function);
    const input = typeof given === "string" ? (parseJson(given) ?? given) : given;
    contents.push({ type: "call", id: stringOf(call.id), tool: stringOf(name), input });
  }
  const stop = stringOf(message.stop_reason ?? message.finish_reason);
  if (limits.has(stop)) contents.push({ type: "cut-off", text: stop });
  return contents;
}

export function tokensOf(usage: Json): Tokens {
  const count = (value: unknown): number => countOf(value) ?? 0;
  // Only OpenAI's count of the input includes what the cache gave.
  const cached = count(objectOf(usage.prompt_tokens_details).cached_tokens);
  return {
    input: count(usage.input_tokens ?? usage.prompt_tokens) - cached,
    cacheRead: count(usage.cache_read_input_tokens ?? usage.cache_read_tokens) + cached,
    cacheWrite: count(usage.cache_creation_input_tokens ?? usage.cache_creation_tokens),
    output: count(usage.output_tokens ?? usage.completion_tokens),
  };
}
