import { setImmediate as turn } from "node:timers/promises";
import { FieldLog } from "../../archive/field/checks.ts";
import { type Handoff, handoffs } from "../../archive/handoffs/handoffs.ts";
import { LabError } from "../../workspace/errors.ts";
import type { Chore, Moment } from "./chore.ts";

function waiting({ lab, now }: Moment, log: FieldLog): Handoff[] {
  return handoffs(lab).filter(({ id, shipped }) => {
    const state = log.states.get(id);
    if (!state) return shipped !== undefined && !log.knows(id);
    const { next, verdict, reason } = state.check;
    if (next === null) return verdict === "did-not-hold" && !state.isArchived;
    return Date.parse(next) <= now.getTime() || (reason === "not-due" && !state.baseline);
  });
}

export const field: Chore = {
  due(moment) {
    const ids = waiting(moment, new FieldLog(moment.lab)).map(({ id }) => `"${id}"`);
    return ids.length > 0 ? `The field check of ${ids.join(", ")} is due.` : undefined;
  },

  async run(moment) {
    const { checkField } = await import("../outbound/field.ts");
    const log = new FieldLog(moment.lab);
    const did: string[] = [];
    let failure: LabError | undefined;
    for (const handoff of waiting(moment, log)) {
      await turn();
      if (moment.signal.aborted) break;
      try {
        checkField(moment, log, handoff);
        did.push(`"${handoff.id}": ${log.states.get(handoff.id)?.check.verdict ?? "no check was registered"}.`);
      } catch (error) {
        // One damaged study must not hold up the others' checks.
        if (!(error instanceof LabError)) throw error;
        failure ??= error;
      }
    }
    if (failure) throw failure;
    return did.join(" ");
  },
};
