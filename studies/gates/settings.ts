import type { Settings } from "../../lab/settings/settings.ts";
import { type FrozenModel, freezeModel } from "../../models/frozen.ts";
import { type GateEvent, type GateRole, gateRoles } from "./events.ts";

export function modelFor(settings: Settings, role: GateRole): FrozenModel | undefined {
  const alias = settings.roles[role];
  return alias === undefined ? undefined : freezeModel(settings, alias);
}

/** The events that bind a study to these of the lab's gates. */
export function gatesSet(settings: Settings, roles: readonly GateRole[] = gateRoles): GateEvent[] {
  return roles.flatMap((role) => {
    const model = modelFor(settings, role);
    return model ? [{ type: "gate-set", role, model }] : [];
  });
}
