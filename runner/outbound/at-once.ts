import { LabError } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import { readSettings } from "../../workspace/settings/settings.ts";
import { handOff } from "../chores/hand-off.ts";
import { notify } from "../chores/notify.ts";

/** Hands off and notifies at once, for a lab that has no timer. What fails is said, and left to the next tick. */
export async function sendOutbound(
  lab: Lab,
  { signal, say }: { signal: AbortSignal; say(line: string): void },
): Promise<void> {
  for (const chore of [handOff, notify]) {
    try {
      const moment = { lab, settings: readSettings(lab), now: new Date() };
      if (!signal.aborted && (await chore.due(moment))) say(await chore.run({ ...moment, signal, say }));
    } catch (error) {
      if (!(error instanceof LabError)) throw error;
      say(`${chore === handOff ? "No hand-off was made" : "No notice was sent"}: ${error.message}`);
    }
  }
}
