import { countOf, type Json, objectOf, objectsOf, stringOf } from "../../input/json.ts";
import type { StopReason } from "../call.ts";
import { type ApiAnswer, setStop, type WireFormat } from "./answer.ts";

const stops = new Map<string, StopReason>([
  ["end_turn", "end"],
  ["stop_sequence", "end"],
  ["tool_use", "tool-use"],
  ["max_tokens", "truncated"],
  ["model_context_window_exceeded", "truncated"],
  ["refusal", "refusal"],
]);

/** Counts in a stream are running totals: each replaces the one before. */
function readUsage(counts: Json, { usage }: ApiAnswer): void {
  usage.input = countOf(counts.input_tokens) ?? usage.input;
  usage.output = countOf(counts.output_tokens) ?? usage.output;
  usage.cacheRead = countOf(counts.cache_read_input_tokens) ?? usage.cacheRead;
  usage.cacheWriteHour = countOf(objectOf(counts.cache_creation).ephemeral_1h_input_tokens) ?? usage.cacheWriteHour;
  const written = countOf(counts.cache_creation_input_tokens);
  if (written !== undefined) usage.cacheWrite = Math.max(0, written - (usage.cacheWriteHour ?? 0));
}

function readBlock(block: Json, place: unknown, answer: ApiAnswer): void {
  answer.text += stringOf(block.text);
  answer.thought += stringOf(block.thinking).length;
  if (!stringOf(block.type).endsWith("tool_use")) return;
  // In a stream the input starts as `{}`, and its text follows in pieces.
  const input = JSON.stringify(block.input ?? {});
  answer.tools.set(place, { name: stringOf(block.name), input: input === "{}" ? "" : input });
}

function readMessage(message: Json, answer: ApiAnswer): void {
  answer.model = stringOf(message.model) || undefined;
  for (const [place, block] of objectsOf(message.content).entries()) readBlock(block, place, answer);
  readUsage(objectOf(message.usage), answer);
  setStop(answer, message.stop_reason, stops);
}

export const messages: WireFormat = {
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
        const tool = answer.tools.get(event.index);
        if (tool) tool.input += stringOf(delta.partial_json);
        break;
      }
      case "message_delta":
        readUsage(objectOf(event.usage), answer);
        answer.counted ||= countOf(objectOf(event.usage).output_tokens) !== undefined;
        setStop(answer, delta.stop_reason, stops);
        break;
      case "message_stop":
        answer.state = "closed";
    }
  },
};

export const countTokens: WireFormat = {
  body(body, answer) {
    if (countOf(body.input_tokens) !== undefined) Object.assign(answer, { state: "closed", stop: "end" });
  },
};
