import { digestOf } from "../lab/storage/digest.ts";
import { BadConversation, type Conversation, conversationText, imagesIn, parseConversation } from "./chat.ts";
import { canonicalJson } from "./fields.ts";
import { labelsIn, variablesIn } from "./labels.ts";
import type { Case, Subject } from "./protocol.ts";

/** All that one subject gets of a case, the workspace aside. It has no labels, so none can be filled in. */
export type Given = Pick<Case, "input" | "chat" | "variables">;

/** The names that a subject's prompt, system prompt and `setup` fill in. */
export function variablesOf({
  prompt = "",
  system = "",
  setup = "",
}: Pick<Subject, "prompt" | "system" | "setup">): string[] {
  return [...new Set([...[prompt, system].flatMap(variablesIn), ...labelsIn(setup)])];
}

export function givenTo(subject: Subject, { input, chat, variables }: Case): Given {
  const names = variables ? variablesOf(subject) : [];
  const own = Object.entries(variables ?? {}).filter(([name]) => names.includes(name));
  return { input, chat, variables: own.length > 0 ? Object.fromEntries(own) : undefined };
}

export function conversationOf({ input, chat }: Given): Conversation | undefined {
  return chat && parseConversation(input);
}

/** All that any arm is given of a case, as one text for a person, a judge or a critic. Images are numbered. */
export function inputText(item: Given): string {
  const conversation = conversationOf(item);
  let images = 0;
  const input = conversation ? conversationText(conversation, () => `[image ${++images}]`) : item.input;
  if (!item.variables) return input;
  const named = [...Object.entries(item.variables), ...(input ? [["input", input]] : [])];
  return named.map(([name, text]) => (named.length > 1 ? `${name}: ${text}` : text)).join("\n\n");
}

/** The addresses of a case's images, in the order of their numbers in `inputText`. */
export function imagesOf(item: Given): string[] {
  const conversation = conversationOf(item);
  return conversation ? imagesIn(conversation).map(({ image_url }) => image_url.url) : [];
}

/**
 * The case's own texts that reach a subject, in the order of their columns' names. The words of the `input` template
 * and the layout of messages or other JSON are left out: changing those makes no new case.
 */
export function givenTexts({ input, builtFrom, variables }: Case): string[] {
  return Object.entries({ ...(builtFrom ?? { input }), ...variables })
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, text]) => withoutFormat(text))
    .filter((text) => text.trim());
}

function withoutFormat(text: string): string {
  try {
    const conversation = parseConversation(text);
    return conversation ? conversationText(conversation, digestOf) : canonicalJson(text);
  } catch (error) {
    // A command takes any text.
    if (error instanceof BadConversation) return text;
    throw error;
  }
}
