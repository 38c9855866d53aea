import type { Lab } from "../../workspace/lab.ts";
import type { Settings } from "../../workspace/settings/settings.ts";

export interface Moment {
  lab: Lab;
  settings: Settings;
  now: Date;
}

export interface ChoreContext extends Moment {
  signal: AbortSignal;
  say(line: string): void;
}

/** Work of a tick that belongs to no running study. It may be killed at any moment. */
export interface Chore {
  /** Why it should run now, if it should. It spends nothing, and folds no finished record. */
  due(moment: Moment): string | undefined | Promise<string | undefined>;
  /** Says in a line what it did. It ends soon after `signal` aborts, and leaves the same input no longer due. */
  run(context: ChoreContext): Promise<string>;
}
