import type { Json } from "../input/json.ts";

// A conversation in the shape of OpenAI's chat API, which is how most data sets store one. Each API translates it.

/** An image's `url` is a web address, or a `data:` URL with the image in base64. */
export type ChatPart = { type: "text"; text: string } | { type: "image_url"; image_url: { url: string } };

export type ChatContent = string | readonly ChatPart[];

export interface ChatToolCall {
  id: string;
  type: "function";
  /** `arguments` is JSON text. */
  function: { name: string; arguments: string };
}

export type ChatMessage =
  | { role: "system" | "developer" | "user"; content: ChatContent }
  | { role: "assistant"; content?: ChatContent | null; tool_calls?: readonly ChatToolCall[] }
  | { role: "tool"; tool_call_id: string; content: ChatContent };

export interface ChatTool {
  type: "function";
  /** `parameters` is a JSON Schema. */
  function: { name: string; description?: string; parameters?: Json };
}

/** One question to a model, whatever its API. */
export interface Prompt {
  /** It comes before any system messages of the conversation. */
  system?: string;
  /** One message from the user, or a whole conversation. */
  prompt: string | readonly ChatMessage[];
  /** The model may ask for these. None is run: the request for it is the answer. */
  tools?: readonly ChatTool[];
  /** Sent where the API takes one. */
  seed?: number;
  /** The answer must be JSON of this shape. Every property is required, and none has bounds, which APIs reject. */
  schema?: Json;
}

export function messagesOf({ system, prompt }: Prompt): ChatMessage[] {
  const rest = typeof prompt === "string" ? [{ role: "user" as const, content: prompt }] : prompt;
  return [...(system ? [{ role: "system" as const, content: system }] : []), ...rest];
}

export function isSystem({ role }: ChatMessage): boolean {
  return role === "system" || role === "developer";
}

/** Without empty texts, which some APIs reject. */
export function partsOf({ content }: ChatMessage): ChatPart[] {
  const parts = typeof content === "string" ? [{ type: "text" as const, text: content }] : (content ?? []);
  return parts.filter((part) => part.type !== "text" || part.text !== "");
}

/** The image that a `data:` URL holds. Undefined for any other address. */
export function inlineImage(url: string): { mediaType: string; data: string } | undefined {
  const [head, mediaType] = /^data:([^;,]+)[^,]*;base64,/i.exec(url) ?? [];
  return head && mediaType ? { mediaType, data: url.slice(head.length) } : undefined;
}

/** Joins neighbours that have one role, for APIs in which the user and the model take turns. */
export function inTurns<Part>(messages: readonly { role: string; parts: Part[] }[]): { role: string; parts: Part[] }[] {
  const turns: { role: string; parts: Part[] }[] = [];
  for (const { role, parts } of messages) {
    const last = turns.at(-1);
    if (last?.role === role) last.parts.push(...parts);
    else turns.push({ role, parts: [...parts] });
  }
  return turns;
}
