import type { Store } from "../../lab/storage/store.ts";
import type { GradingNote } from "../../trials/evidence/notes.ts";
import type { TrialState } from "./state.ts";

/** What shows why a trial got its result. Records of version 0.1.0 have none of it. */
export interface Evidence {
  /** Empty if it left its workspace as it was. Null if it had no workspace and wrote nothing. */
  diff: string | null;
  notes: GradingNote[];
}

/** A trial's evidence, each file checked against its hash. */
export function readEvidence(outputs: Pick<Store, "read">, { run, values, notes = {} }: TrialState): Evidence {
  return {
    diff: run?.diff ? outputs.read(run.diff, "A trial's diff").toString() : null,
    notes: Object.entries(notes).flatMap(([key, digest]) => {
      // An amendment drops the values that it outdates, and their notes go with them.
      if (!digest || (values && !Object.hasOwn(values, key))) return [];
      const all: GradingNote[] = JSON.parse(outputs.read(digest, "A trial's notes").toString());
      return all.filter(({ outcome }) => outcome === key);
    }),
  };
}
