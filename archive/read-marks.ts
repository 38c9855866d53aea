import { join } from "node:path";
import { errno, LabError } from "../common/errors.ts";
import type { Lab } from "../lab/lab.ts";
import { Log } from "../lab/storage/log.ts";

/** `ended` is the time of the end that was read, since an amended study ends again. */
interface Read {
  type: "read";
  study: string;
  ended: string;
}

function open(lab: Lab): { log: Log<Read>; read: Map<string, string> } {
  const read = new Map<string, string>();
  const log = new Log<Read>(join(lab, "archive", "read.jsonl"), (event) => {
    if (event.type === "read") read.set(event.study, event.ended);
  });
  return { log: log.catchUp(), read };
}

/** For each study, the end whose findings someone has opened. */
export function readEnds(lab: Lab): ReadonlyMap<string, string> {
  return open(lab).read;
}

export function markRead(lab: Lab, study: string, ended: string | null): void {
  if (ended === null) return;
  try {
    const { log, read } = open(lab);
    if (read.get(study) !== ended) log.append(() => [{ type: "read", study, ended }]);
  } catch (error) {
    // Findings can be read in a lab that can't be written, or whose marks are damaged. `lab status` tells of those.
    if (!errno(error) && !(error instanceof LabError)) throw error;
  }
}
