import { isObject, type Json, objectOf, parseJson } from "../input/json.ts";
import { type ChatMessage, type ChatPart, type ChatTool, type ChatToolCall, partsOf } from "../models/chat.ts";

/** A case that is chat messages, in the one shape that the model APIs take. */
export interface Conversation {
  messages: ChatMessage[];
  tools?: ChatTool[];
}

/** Text that is meant as messages, and can't be sent as them. */
export class BadConversation extends Error {}

const roles = ["system", "developer", "user", "assistant", "tool"];

/**
 * Reads a JSON list of messages, or an object with `messages` and perhaps `tools`, as OpenAI, Anthropic or Inspect AI
 * writes them. Undefined for any other text. Throws `BadConversation`.
 */
export function parseConversation(text: string): Conversation | undefined {
  if (!/^\s*[[{]/.test(text) || !text.includes('"role"')) return undefined;
  const value = parseJson(text);
  const {
    messages: list,
    tools,
    system,
    ...others
  } = Array.isArray(value) ? ({ messages: value } as Json) : objectOf(value);
  const isMessage = (item: unknown): boolean =>
    isObject(item) && typeof item.role === "string" && ("content" in item || "parts" in item);
  if (!Array.isArray(list) || !list.some(isMessage)) return undefined;
  // Sent as text, they would show the model everything, a final answer too. Dropped, they could change the request.
  const [other] = Object.keys(others);
  if (other)
    refuse(
      `they come with the key "${other}", and lab sends only \`messages\`, \`system\` and \`tools\`. Name the list alone, as in \`input: "{{input.messages}}"\`, and give other fields of the request under the model's \`extra\``,
    );

  const messages = list.flatMap((item, index) => {
    try {
      return messagesIn(objectOf(item));
    } catch (error) {
      throw error instanceof BadConversation ? new BadConversation(`message ${index + 1} ${error.message}`) : error;
    }
  });
  if (system) messages.unshift(...messagesIn({ role: "system", content: system }));
  return { messages, tools: tools ? listIn(tools, "`tools`").map(toolIn) : undefined };
}

function refuse(what: string): never {
  throw new BadConversation(what);
}

function listIn(value: unknown, name: string): Json[] {
  return Array.isArray(value) && value.every(isObject) ? value : refuse(`has ${name} that is not a list of objects`);
}

function textIn(value: unknown, name: string): string {
  return typeof value === "string" ? value : refuse(`has no text in ${name}`);
}

/** Anthropic puts tools' results inside a user's message, so one message can become several. */
function messagesIn({ role, content, tool_calls, tool_call_id }: Json): ChatMessage[] {
  const blocks = Array.isArray(content) ? listIn(content, "`content`") : [];
  const ofType = (type: string): Json[] => blocks.filter((block) => block.type === type);
  const bodyWithout = (type?: string): string | ChatPart[] =>
    Array.isArray(content)
      ? blocks.filter((block) => !type || block.type !== type).map(partIn)
      : textIn(content, "`content`");
  switch (role) {
    case "system":
    case "developer":
      return [{ role, content: bodyWithout() }];
    case "tool":
      return [{ role, tool_call_id: textIn(tool_call_id, "`tool_call_id`"), content: bodyWithout() }];
    case "user": {
      const results = ofType("tool_result").flatMap((block) =>
        messagesIn({ role: "tool", tool_call_id: block.tool_use_id, content: block.content ?? "" }),
      );
      const own = bodyWithout("tool_result");
      return results.length > 0 && own.length === 0 ? results : [...results, { role, content: own }];
    }
    case "assistant": {
      const calls = [...listIn(tool_calls ?? [], "`tool_calls`"), ...ofType("tool_use")].map(callIn);
      if (calls.length === 0) return [{ role, content: bodyWithout() }];
      const own = content ? bodyWithout("tool_use") : "";
      return [{ role, content: own.length > 0 ? own : null, tool_calls: calls }];
    }
    default:
      return refuse(`has the role ${JSON.stringify(role ?? null)}, which is none of ${roles.join(", ")}`);
  }
}

function partIn(part: Json): ChatPart {
  const { type, text, image, image_url } = part;
  if (type === "text" || type === "input_text" || type === "output_text")
    return { type: "text", text: textIn(text, "a text part") };
  if (type !== "image" && type !== "image_url" && type !== "input_image") {
    return refuse(
      `has a part of the type ${JSON.stringify(type ?? null)}, and lab sends only text, images and tool calls`,
    );
  }
  const source = objectOf(part.source);
  const url = source.data ? `data:${source.media_type};base64,${source.data}` : (source.url ?? image ?? image_url);
  const keys = isObject(url) ? url : { url };
  return { type: "image_url", image_url: { ...keys, url: textIn(keys.url, "an image's address") } };
}

function callIn(call: Json): ChatToolCall {
  const named = isObject(call.function) ? call.function : call;
  const input = named.arguments ?? named.input ?? {};
  return {
    id: textIn(call.id, "a tool call's `id`"),
    type: "function",
    function: {
      name: textIn(named.name ?? call.function, "a tool call's name"),
      arguments: typeof input === "string" ? input : JSON.stringify(input),
    },
  };
}

function toolIn(tool: Json): ChatTool {
  const { type: _, name, input_schema, ...rest } = isObject(tool.function) ? tool.function : tool;
  const parameters = input_schema === undefined ? {} : { parameters: objectOf(input_schema) };
  return { type: "function", function: { name: textIn(name, "a tool's `name`"), ...rest, ...parameters } };
}

export function imagesIn({ messages }: Conversation): Extract<ChatPart, { type: "image_url" }>[] {
  return messages.flatMap(partsOf).filter((part) => part.type === "image_url");
}

/** A conversation as a person reads it. One question from the user is just its text. */
export function conversationText({ messages, tools }: Conversation, imageText: (url: string) => string): string {
  const isQuestion = messages.length === 1 && messages[0]?.role === "user" && !tools?.length;
  const texts = messages.map((message) => {
    const parts = partsOf(message).map((part) => (part.type === "text" ? part.text : imageText(part.image_url.url)));
    const calls = ("tool_calls" in message && message.tool_calls) || [];
    const text = [...parts, ...calls.map(({ function: call }) => `[calls ${call.name} with ${call.arguments}]`)];
    return `${isQuestion ? "" : `${message.role}: `}${text.join("\n")}`;
  });
  const offered = tools?.length ? [`tools: ${JSON.stringify(tools.map((tool) => tool.function))}`] : [];
  return [...offered, ...texts].join("\n\n");
}
