import type { ChatContent, Prompt } from "../models/chat.ts";
import { conversationOf, type Given } from "../protocols/given.ts";
import { fillVariables, variablesIn } from "../protocols/labels.ts";
import type { Subject } from "../protocols/protocol.ts";

/** What a prompt sends for one case. In a conversation, the prompt is put around the user's last message. */
export function promptFor({ prompt = "", system }: Subject, given: Given): Omit<Prompt, "seed"> {
  const fill = (template: string, input: string): string => fillVariables(template, { ...given.variables, input });
  const filledSystem = system && fill(system, given.input);
  const conversation = variablesIn(prompt).includes("input") && conversationOf(given);
  if (!conversation) return { system: filledSystem, prompt: fill(prompt, given.input) };

  const { messages, tools } = conversation;
  const wrap = (content: ChatContent): ChatContent => {
    if (typeof content === "string") return fill(prompt, content);
    // The parts keep their order, between the prompt's texts.
    const texts = prompt.split(/\{\{\s*input\s*\}\}/i).map((text) => fill(text, ""));
    return texts.flatMap((text, index) => [
      ...(index > 0 ? content : []),
      ...(text.trim() ? [{ type: "text" as const, text }] : []),
    ]);
  };
  const last = messages.findLastIndex(({ role }) => role === "user");
  return {
    system: filledSystem,
    prompt: messages.map((message, index) =>
      index === last && message.role === "user" ? { ...message, content: wrap(message.content) } : message,
    ),
    tools,
  };
}
