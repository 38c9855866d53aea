import type { Lab } from "../../lab/lab.ts";
import type { Settings } from "../../lab/settings/settings.ts";

export interface TickContext {
  lab: Lab;
  settings: Settings;
  now: Date;
}

export interface TickTaskContext extends TickContext {
  signal: AbortSignal;
  say(line: string): void;
}

/** Work of a tick that belongs to no running study. It may be killed at any time. */
export interface TickTask {
  /** Why it should run now, if it should. It spends nothing, and folds no finished record. */
  due(context: TickContext): string | undefined | Promise<string | undefined>;
  /** Says in a line what it did. It ends soon after `signal` aborts, and leaves the same input no longer due. */
  run(context: TickTaskContext): Promise<string>;
}
