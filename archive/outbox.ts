import { join } from "node:path";
import type { Lab } from "../lab/lab.ts";
import { Log } from "../lab/storage/log.ts";

export interface Notice {
  /** A notice is queued once for each key, ever. */
  key: string;
  kind:
    | "verdict"
    | "paused"
    | "blocked"
    | "budget-spent"
    | "stalled"
    | "draft-held"
    | "handoff"
    | "handoff-stopped"
    | "handoff-withdrawn"
    | "field"
    | "digest";
  text: string;
  study?: string;
}

type OutboxEvent =
  /** `covers`: the keys of those that a digest stands for. */
  | ({ type: "queued"; covers?: string[] } & Notice)
  | { type: "delivered"; key: string }
  | { type: "failed"; keys: string[]; error: string };

export interface Pending extends Notice {
  at: string;
  failures: string[];
  error?: string;
}

/** The log of notices, and the state that it folds to. */
export class Outbox {
  /** When each key was queued. */
  readonly queued = new Map<string, string>();
  /** Those not yet delivered, the oldest first. */
  readonly pending = new Map<string, Pending>();
  readonly #log: Log<OutboxEvent>;

  constructor(lab: Lab) {
    this.#log = new Log<OutboxEvent>(join(lab, "archive", "notices.jsonl"), (event) => {
      if (event.type === "queued") {
        const { key, kind, text, study, at, covers = [] } = event;
        for (const each of [key, ...covers]) this.queued.set(each, at);
        this.pending.set(key, { key, kind, text, study, at, failures: [] });
      }
      if (event.type === "delivered") this.pending.delete(event.key);
      if (event.type !== "failed") return;
      for (const notice of event.keys.flatMap((key) => this.pending.get(key) ?? [])) {
        notice.failures.push(event.at);
        notice.error = event.error;
      }
    }).catchUp();
  }

  queue(notices: readonly (Notice & { covers?: string[] })[]): void {
    this.#log.append(() =>
      notices.filter(({ key }) => !this.queued.has(key)).map((notice) => ({ type: "queued", ...notice })),
    );
  }

  delivered(key: string): void {
    this.#log.append(() => [{ type: "delivered", key }]);
  }

  failed(keys: string[], error: string): void {
    this.#log.append(() => [{ type: "failed", keys, error }]);
  }
}
