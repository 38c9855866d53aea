import { statfsSync } from "node:fs";
import { errno, ifPossible, messageOf } from "../../../common/errors.ts";
import { Fault } from "../../fault.ts";
import type { CommandEnd } from "../sandbox.ts";

const diskErrors = ["ENOSPC", "EDQUOT", "EFBIG", "EIO", "EROFS"];

export function asFault(error: unknown, doing: string): Fault {
  if (error instanceof Fault) return error;
  if (errno(error) === "EMFILE") {
    return new Fault("sandbox-failed", `${doing}: too many files are open. Raise \`ulimit -n\`, or lower \`--jobs\`.`);
  }
  const code = diskErrors.includes(errno(error) ?? "") ? "disk-failed" : "sandbox-failed";
  return new Fault(code, `${doing}: ${messageOf(error)}`);
}

const sampleMilliseconds = 100;

/** A command that met a full disk says nothing of its subject, even if it exited 0 or freed the room again. */
export async function needingRoom(folder: string, ended: Promise<CommandEnd>): Promise<CommandEnd> {
  let wasFull = false;
  const look = (): void => {
    wasFull ||= isFull(folder);
  };
  const timer = setInterval(look, sampleMilliseconds);
  const ending = await ended.finally(() => clearInterval(timer));
  look();
  if (!wasFull || ending.stop === "aborted") return ending;
  throw new Fault("disk-failed", "The disk of the trial's folder was full while its command ran.");
}

function isFull(folder: string): boolean {
  const disk = ifPossible(() => statfsSync(folder));
  if (!disk || disk.blocks === 0) return false;
  return disk.bavail * disk.bsize < 65_536 || (disk.files > 0 && disk.ffree === 0);
}

/** For a system tool that failed, saying this in the C locale. */
export function toolFault(said: string): Fault {
  const message = said.trim().split("\n", 1)[0] || "A shell could not be started.";
  return new Fault(/No space|quota/i.test(said) ? "disk-failed" : "sandbox-failed", message);
}
