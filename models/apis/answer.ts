import type { Json } from "../../workspace/input/json.ts";
import type { StopReason, Usage } from "../call.ts";

/** What has been read of an answer so far. */
export interface Answer {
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
export interface Format {
  /** Reads an answer that came in one piece. */
  body(body: Json, answer: Answer): void;
  /** Reads one event of a stream. */
  event?(event: Json, answer: Answer): void;
  /** Reads `[DONE]`, where that is the stream's last event. */
  done?(answer: Answer): void;
}

export function emptyAnswer(): Answer {
  return { text: "", tools: new Map(), thought: 0, usage: {}, counted: false, state: "partial" };
}

export function setStop(answer: Answer, word: unknown, meanings: ReadonlyMap<string, StopReason>): void {
  if (typeof word !== "string" || word === "") return;
  answer.providerStop = word;
  answer.stop = meanings.get(word) ?? "other";
}
