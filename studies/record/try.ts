import type { Role } from "../../protocols/protocol.ts";

export type GateOutcome = "blocked" | "refuted";

/** Another study that ran some of a study's cases, or was blocked from running them. */
export interface Try {
  study: string;
  /** Null if it had not ended. */
  verdict: string | null;
  /** Its folder is gone from the lab. */
  deleted?: true;
  /** `blocked`: the reviewer stopped it before it ran anything. `refuted`: the critic refuted one of its arms. */
  objection?: GateOutcome;
  /** The arms whose very comparison it made too. */
  same_arms: string[];
  /** How many of each stage's cases it ran. Null if nothing is left to tell. */
  stages: { stage: string; role: Role; shared: number; cases: number }[] | null;
}
