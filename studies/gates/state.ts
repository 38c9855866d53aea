import type { Digest } from "../../lab/storage/digest.ts";
import type { FrozenModel } from "../../models/frozen.ts";
import type { GateEvent, GateRole, Topic } from "./events.ts";

/** An event names the version of the protocol that was then the newest. */
type Stamped<E = GateEvent> = E & { protocol: Digest; at: string; by: string };
type Of<Type> = Stamped<Extract<GateEvent, { type: Type }>>;

export type Reviewed = Of<"reviewed">;
export type Critiqued = Of<"critiqued">;

export interface GateTry extends Topic {
  protocol: Digest;
  model: FrozenModel | undefined;
  /** Set once it has been answered, well or not. */
  answered?: true;
  unusable?: string;
}

export interface Gates {
  /** Each role's models, the present one last. */
  models: Record<GateRole, FrozenModel[]>;
  tries: GateTry[];
  reviews: Reviewed[];
  overrules: Of<"review-overruled">[];
  critiques: Critiqued[];
}

export function emptyGates(): Gates {
  return { models: { reviewer: [], critic: [] }, tries: [], reviews: [], overrules: [], critiques: [] };
}

export function isGateEvent<E extends { type: string }>(event: E): event is Extract<E, GateEvent> {
  return /^(gate-|reviewed$|review-overruled$|critiqued$)/.test(event.type);
}

export function applyGate(gates: Gates, event: Stamped): void {
  // One runner holds the lease, so an answer belongs to the last question.
  if ("calls" in event) Object.assign(gates.tries.at(-1) ?? {}, { answered: true });
  switch (event.type) {
    case "gate-set":
      gates.models[event.role].push(event.model);
      break;
    case "gate-asked": {
      const { role, arm, protocol } = event;
      gates.tries.push({ role, arm, protocol, model: gates.models[role].at(-1) });
      break;
    }
    case "gate-unanswered":
      gates.tries.pop();
      break;
    case "gate-misanswered":
      Object.assign(gates.tries.at(-1) ?? {}, { unusable: event.unusable });
      break;
    case "reviewed":
      gates.reviews.push(event);
      break;
    case "review-overruled":
      gates.overrules.push(event);
      break;
    case "critiqued":
      gates.critiques.push(event);
      break;
    default:
      event satisfies never;
  }
}
