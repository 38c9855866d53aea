/** Why a subject stopped, on the lab's own evidence. Every stop but `completed` takes the unfavourable values. */
export type Stop =
  | "completed"
  | "crashed"
  | "out-of-time"
  | "out-of-memory"
  | "output-limit"
  | "token-limit"
  | "call-limit"
  | "dollar-limit"
  /** A prompt's answer met `max_tokens`. */
  | "truncated"
  /** The provider's filter refused a prompt, or its answer. */
  | "refused"
  /** A prompt's answer was empty, or was only thinking. */
  | "no-answer"
  /** The provider said that a prompt was wrong, as one that overflows the context is. */
  | "rejected"
  /** It left something that its grader failed on, such as a syntax error, and the grader works on that case otherwise. */
  | "ungradable";

export interface Stopped {
  stop: Stop;
  exit?: number;
  signal?: string;
}

export function stopText({ stop, exit, signal }: Stopped): string {
  if (stop === "crashed") return `crashed (${signal ? `signal ${signal}` : `exit status ${exit}`})`;
  return stop === "truncated" ? "truncated (max_tokens)" : stop;
}
