import { contradicted, unconsidered } from "../../archive/handoffs/considered.ts";
import { type Handoff, handoffs } from "../../archive/handoffs/handoffs.ts";
import type { Lab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { handOff } from "../../runner/tick/tasks/hand-off.ts";
import { readEnding } from "../../studies/status.ts";

/** Brings the tasks into line with the records, so that none is read or shipped on a verdict that fell. Sends nothing. */
export async function catchUp(lab: Lab): Promise<void> {
  const settings = { ...readSettings(lab), tracker: undefined };
  const tasks = handoffs(lab);
  if (unconsidered(lab, settings, tasks).length === 0 && contradicted(lab, tasks).length === 0) return;
  await handOff.run({ lab, settings, now: new Date(), signal: new AbortController().signal, say: () => {} });
}

/** Why a task may not say how its study now stands. */
export function amendedNote(lab: Lab, { study, status, head }: Handoff): string | undefined {
  const end = readEnding(lab, study);
  if (status === "withdrawn" || end?.head === head) return undefined;
  return end
    ? `The record of "${study}" has moved on since its task was written: see \`lab findings ${study}\`.`
    : `The study "${study}" has no verdict now, as after an amendment, so its task may yet be withdrawn.`;
}
