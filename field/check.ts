import type { FieldPlan } from "../protocols/protocol.ts";
import type { Scale } from "../protocols/rule.ts";
import type { Label } from "./conversation.ts";

export type FieldVerdict = "held" | "did-not-hold" | "too-early";

/** Why a look that is due can't be taken. It is not spent, and is tried again. */
export type Obstacle =
  | "unreadable"
  | "no-data"
  | "too-few"
  | "gap"
  | "no-variation"
  | "vanished"
  | "unmeasured"
  | "traffic-shift"
  | "straddling"
  | "model-changed"
  | "grader-changed";

/** Something other than the release that could explain a look's figures. The look is spent, and has no verdict. */
export type Confounder = "trend" | "traffic-shift" | "other-release";

/** Positive is better. */
export interface Effect {
  effect: number;
  lower: number;
  upper: number;
}

export interface Side {
  from: string;
  to: string;
  conversations: number;
  mean: number;
}

/** A limit on what a verdict claims. A look stored by an earlier version may have an obstacle or a trend as a flag. */
export interface Flag {
  code: "one-source" | "quiet-spell" | "registered-late" | Obstacle | Confounder;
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

export interface Look extends Effect {
  /** From 1. */
  number: number;
  verdict: FieldVerdict;
  scale: Scale;
  before: Side;
  after: Side;
  /** The effect once a steady trend is allowed for. Looks stored by an earlier version lack it. */
  detrended?: Effect;
  withheld?: Confounder;
  /** For each label whose mix moved, the effect among conversations that share it; null if too few do. */
  alike: { label: Label; verdict: FieldVerdict; found: Effect | null }[];
  flags: Flag[];
  /** The labels that the data don't record, so that a change in them would not show. */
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
  /** When the shipped version of the protocol was registered. */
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
  reason: "not-due" | "unsettled" | Obstacle | Confounder | null;
  detail?: string;
  /** The time of the last event. */
  at: string;
  /** The last look that was taken. */
  look?: Look;
}
