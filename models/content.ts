import { isObject, type Json, objectsOf, stringOf } from "../input/json.ts";
import type { Call, ToolCall } from "./call.ts";

/** The fields of a request that hold what the model reads. */
export const contentFields = [
  "system",
  "instructions",
  "systemInstruction",
  "system_instruction",
  "tools",
  "messages",
  "input",
  "contents",
] as const;

const markup = new Set(["type", "role", "id", "tool_use_id", "tool_call_id", "call_id", "cache_control"]);
const encoded = new Set([
  "signature",
  "encrypted_content",
  "image_url",
  "input_audio",
  "file_data",
  "inlineData",
  "inline_data",
  "fileData",
  "thoughtSignature",
]);

/** The text of a message's parts. */
export function textOf(parts: unknown): string {
  return objectsOf(parts)
    .map((part) => stringOf(part.text))
    .join("");
}

/** The texts in a request, without its markup and its encoded media. */
export function textsIn(request: Json): string[] {
  const texts: string[] = [];
  const visit = (value: unknown): void => {
    if (typeof value === "string") texts.push(value);
    else if (Array.isArray(value)) for (const item of value) visit(item);
    else if (isObject(value) && value.type !== "base64") {
      for (const key in value) if (!markup.has(key) && !encoded.has(key)) visit(value[key]);
    }
  };
  for (const field of contentFields) visit(request[field]);
  return texts;
}

/** All that was put before a model, each text once, on lines of its own and with no JSON escapes. */
export function requestText(calls: readonly Call[]): string {
  const shown = calls.filter(({ endpoint }) => endpoint !== "count-tokens");
  return [...new Set(shown.flatMap(({ request }) => textsIn(request)))].join("\n");
}

/** The tools that the model called, in order. An answer that the provider broke off was asked for again. */
export function toolCalls(calls: readonly Call[]): ToolCall[] {
  return calls.filter(({ failure }) => failure?.kind !== "provider").flatMap((call) => call.toolCalls);
}
