import { join } from "node:path";
import { errno } from "../workspace/errors.ts";
import type { Lab } from "../workspace/lab.ts";
import { Log } from "../workspace/storage/log.ts";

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
  const { log, read } = open(lab);
  if (ended === null || read.get(study) === ended) return;
  try {
    log.append(() => [{ type: "read", study, ended }]);
  } catch (error) {
    // A lab that can't be written can still be read.
    if (!errno(error)) throw error;
  }
}
