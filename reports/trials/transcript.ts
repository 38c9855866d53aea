import { isObject } from "../../input/json.ts";
import type { Call } from "../../models/call.ts";
import { textsIn } from "../../models/content.ts";
import { piecesOf } from "../../models/packed-edits.ts";

export interface Turn {
  speaker: string;
  text: string;
}

const minRepeat = 500;

/** A trial's model calls as one conversation. An agent sends its history with every call; each message is told once. */
export function transcriptOf(calls: readonly Call[]): Turn[] {
  const turns: Turn[] = [];
  const seen = new Set<string>();
  const replies = new Set<string>();
  const texts: string[] = [];
  let earlier: unknown[] = [];
  for (const { endpoint, request, alias, text, thinking = "", toolCalls, failure } of calls) {
    if (endpoint === "count-tokens") continue;
    const messages = [
      request.system ?? request.instructions ?? request.systemInstruction ?? "",
      ...[request.messages ?? request.input ?? request.contents ?? []].flat(),
    ];
    for (const [place, message] of messages.entries()) {
      // Stored calls share their messages, so a long history is passed over without being read.
      if (message === earlier[place]) continue;
      const turn = {
        speaker: place === 0 ? "system" : speakerOf(message),
        text: textsIn({ input: message }).join("\n"),
      };
      const key = JSON.stringify([place, turn]);
      // The history repeats the model's replies, which are told as they came.
      const isEcho = turn.speaker === "assistant" && [...replies].some((reply) => turn.text.includes(reply));
      if (!seen.has(key) && !isEcho) turns.push({ ...turn, text: withoutRepeats(turn.text, texts[place]) });
      texts[place] = turn.text;
      seen.add(key);
    }
    earlier = messages;
    turns.push({ speaker: `model ${alias} thinks`, text: thinking }, { speaker: `model ${alias}`, text });
    for (const { name, input } of toolCalls) {
      turns.push({ speaker: `model ${alias} calls ${name}`, text: JSON.stringify(input, null, 2) ?? "" });
    }
    if (failure) turns.push({ speaker: `the call failed (${failure.kind})`, text: failure.message });
    for (const reply of [text.trim(), ...toolCalls.map(({ name }) => name)]) if (reply) replies.add(reply);
  }
  return turns.filter(({ text }) => text.trim());
}

/** Some agents keep their history in one message that grows. Only what is new in it is told. */
function withoutRepeats(text: string, before = ""): string {
  if (before.length < minRepeat) return text;
  const pieces = piecesOf(text, before).map((piece) => {
    if (typeof piece === "string") return piece;
    return piece[1] - piece[0] < minRepeat ? before.slice(...piece) : "[… as before …]";
  });
  return pieces.join("");
}

/** OpenAI's Responses API gives tool calls and their results no role, and Anthropic's gives results the user's. */
function speakerOf(message: unknown): string {
  if (!isObject(message)) return "user";
  const { role, type, content } = message;
  if (role === "model") return "assistant";
  if (typeof role !== "string") return String(type).endsWith("_output") ? "tool" : "assistant";
  return Array.isArray(content) && content.every((block) => block?.type === "tool_result") ? "tool" : role;
}
