import type { Json } from "../../input/json.ts";
import type { StopReason, Usage } from "../call.ts";

/** What has been read of an answer so far. */
export interface ApiAnswer {
  model?: string;
  text: string;
  /** By their place in the answer, with their input as JSON text. */
  tools: Map<unknown, { name: string; input: string }>;
  /** Characters of reasoning, for an estimate when the usage is lost. */
  thought: number;
  usage: Partial<Usage>;
  /** `usage.output` is the final count. */
  counted: boolean;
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
}

export function emptyAnswer(): ApiAnswer {
  return { text: "", tools: new Map(), thought: 0, usage: {}, counted: false, state: "partial" };
}

export function setStop(answer: ApiAnswer, word: unknown, meanings: ReadonlyMap<string, StopReason>): void {
  if (typeof word !== "string" || word === "") return;
  answer.providerStop = word;
  answer.stop = meanings.get(word) ?? "other";
}
