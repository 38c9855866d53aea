import type { Digest } from "../../lab/storage/digest.ts";
import type { FrozenModel } from "../../models/frozen.ts";
import type { Authority } from "../record/authority.ts";

export const gateRoles = ["reviewer", "critic"] as const;
export type GateRole = (typeof gateRoles)[number];

/** The reviewer's words. `favours` is an arm that exists, and `finding` a past finding against the premise. */
export interface Objection {
  problem: string;
  favours?: string;
  mechanism?: string;
  finding?: string;
  blocks: boolean;
}

export interface Review {
  objections: Objection[];
}

export interface Critique {
  refutes: boolean;
  /** The critic's words. */
  reason: string;
  /** The pairs that it cited, and that exist. */
  trials: string[];
}

/** Why an answer can't be used. It neither passes a gate nor fails one. */
export interface Unusable {
  unusable: string;
}

type Source = {
  /** The name of the model that answered. */
  model: string;
} & (
  | {
      calls: Digest;
      /** What the model was not shown. */
      cut: string[];
    }
  /** The study in which it said this of the same design. It was not asked again. */
  | { from: string }
);

/** One thing that a gate is asked about: the protocol, or the result of one arm. */
export interface Topic {
  role: GateRole;
  arm?: string;
}

export type GateEvent =
  /** From here on the gate applies, whatever becomes of the settings. */
  | { type: "gate-set"; role: GateRole; model: FrozenModel }
  /** Written before the call, so that an answer which was lost to a kill still counts as a try. */
  | ({ type: "gate-asked" } & Topic)
  /** The model was unavailable, which is no try. */
  | ({ type: "gate-unanswered" } & Topic)
  | ({ type: "gate-misanswered"; calls: Digest } & Topic & Unusable)
  /** `citable`: the past findings that it was shown, and that count against a premise. */
  | ({ type: "reviewed"; citable: string[] } & Review & Source)
  | ({ type: "review-overruled"; reason: string } & Authority)
  | ({ type: "critiqued"; arm: string } & Critique & Source);
