import type { FieldPlan } from "../protocols/protocol.ts";
import type { Scale } from "../protocols/rule.ts";
import type { Label } from "./conversation.ts";

export type FieldVerdict = "held" | "did-not-hold" | "too-early";

/** Why a look that is due can't be taken. It is not spent, and is tried again. */
export type Obstacle = "unreadable" | "no-data" | "too-few" | "gap" | "no-variation";

export interface Side {
  from: string;
  to: string;
  conversations: number;
  mean: number;
}

export interface Flag {
  code:
    | "traffic-shift"
    | "one-source"
    | "model-changed"
    | "grader-changed"
    | "unmeasured"
    | "quiet-spell"
    | "straddling"
    | "trend"
    | "vanished"
    | "other-release"
    | "registered-late";
  message: string;
}

/** A registered projection beside what happened, both as changes in a conversation's mean. */
export type Projection = FieldPlan["projections"][number] &
  (
    | { result: "not-measured"; detail: string }
    | {
        result: "consistent" | "above" | "below";
        scale: Scale;
        before: number;
        after: number;
        lower: number;
        upper: number;
      }
  );

export interface Look {
  /** From 1. */
  number: number;
  verdict: FieldVerdict;
  scale: Scale;
  before: Side;
  after: Side;
  /** Positive is better. */
  effect: number;
  lower: number;
  upper: number;
  /** For each label whose mix moved, the effect among conversations that share it; null if too few do. */
  alike: { label: Label; verdict: FieldVerdict; found: { effect: number; lower: number; upper: number } | null }[];
  flags: Flag[];
  /** What the data don't record, so that no flag could be raised about it. */
  unchecked: string[];
  projections: Projection[];
  /** How the data were read. */
  notes: string[];
}

/** What shipping fixes. */
export interface Release {
  handoff: string;
  study: string;
  release: string;
  shipped: string;
  /** When its version of the protocol was. */
  registered: string;
  plan: FieldPlan;
}

export interface FieldCheck extends Release {
  verdict: FieldVerdict;
  /** No further look will be taken, whatever the data come to say. */
  final: boolean;
  /** When the tick next tries; null once it no longer does. */
  next: string | null;
  /** Why it is too early. */
  reason: "not-due" | "unsettled" | Obstacle | null;
  detail?: string;
  /** Of the last event. */
  at: string;
  /** The last that was taken. */
  look?: Look;
}
