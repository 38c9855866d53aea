import type { Json } from "../../input/json.ts";
import type { StopReason, Usage } from "../call.ts";

/** What has been read of an answer so far. */
export interface ApiAnswer {
  model?: string;
  text: string;
  /** Reasoning that the API keeps apart from the text. */
  thinking: string;
  /** `place` is where the API puts the pieces of the call, and `input` is JSON text. */
  tools: { place: unknown; id?: string; name: string; input: string }[];
  /** Characters of further choices, for an estimate when the usage is lost. */
  unread: number;
  usage: Partial<Usage>;
  /** `usage.output` is the final count. */
  counted: boolean;
  /** Where one call ran several times or on several models, each run's tokens. They replace those of `usage`. */
  iterations?: { model?: string; usage: Usage }[];
  /** What changes a listed price: the tier that served the call, and a factor that the list lacks. */
  serviceTier?: string;
  surcharge?: number;
  stop?: StopReason;
  providerStop?: string;
  /** `whole`: the model has finished, and only usage may follow. `closed`: nothing may. */
  state: "partial" | "whole" | "closed";
}

/** How one endpoint's answers are read. */
export interface WireFormat {
  /** Reads an answer that came in one piece. */
  body(body: Json, answer: ApiAnswer): void;
  /** Reads one event of a stream. */
  event?(event: Json, answer: ApiAnswer): void;
  /** Reads `[DONE]`, where that is the stream's last event. */
  done?(answer: ApiAnswer): void;
  /** Whether an answer that claims to be whole met the request's limit on tokens. */
  isCutOff?(answer: ApiAnswer, asked: Json): boolean;
  /** Whether the event is only there because the lab asked for it, beyond what this request did. */
  isUnasked?(event: Json, asked: Json): boolean;
}

export function emptyAnswer(): ApiAnswer {
  return { text: "", thinking: "", tools: [], unread: 0, usage: {}, counted: false, state: "partial" };
}

/** Compatible servers pass on the words of the API behind them, so all APIs share one list. */
const stopWords: Record<Exclude<StopReason, "other">, string> = {
  end: "end_turn stop_sequence stop completed complete eos eos_token",
  "tool-use": "tool_use tool_calls function_call",
  truncated: "max_tokens model_context_window_exceeded length model_length max_output_tokens",
  refusal: `refusal content_filter sensitive guardrail_intervened safety recitation language blocklist prohibited_content
    spii image_safety image_prohibited_content image_recitation`,
  paused: "pause_turn compaction server_timeout continuation",
  failed: "error abort aborted insufficient_system_resource network_error",
};
const meanings = new Map(
  Object.entries(stopWords).flatMap(([stop, words]) => words.split(/\s+/).map((word) => [word, stop as StopReason])),
);

export function setStop(answer: ApiAnswer, word: unknown): void {
  if (typeof word !== "string" || word === "") return;
  answer.providerStop = word;
  // Gemini's compatible server adds the cause, as in `content_filter: RECITATION`.
  answer.stop = meanings.get(word.toLowerCase().replace(/:.*/s, "")) ?? "other";
}

/** For an endpoint whose answer has no text: it is whole if `isWhole` says so. */
export function wholeIf(isWhole: (body: Json) => boolean): WireFormat {
  return {
    body(body, answer) {
      if (isWhole(body)) Object.assign(answer, { state: "closed", stop: "end" });
    },
  };
}
