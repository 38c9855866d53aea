// Which runner a container belongs to, and whether that runner lives. Each holds a lease on a file in the lab, which
// the kernel frees when it dies, so nothing rests on a process id or a clock.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../../common/errors.ts";
import { digestOf, hexOf } from "../../../lab/storage/digest.ts";
import { tryLease } from "../../../lab/storage/lock.ts";
import { Fault } from "../../fault.ts";

interface Runner {
  labels: Record<"lab.owner" | "lab.runner", string>;
  /** The file stays unless all its containers are gone, so that a later tick looks for them. */
  release(allRemoved: boolean): void;
}

const folderOf = (lab: string): string => join(lab, ".runners");

/** This very folder, on this machine, with this engine. A copy of the lab has the lease files but not their locks. */
function ownerOf(lab: string): string {
  const identity = [hostname(), realpathSync(lab), statSync(lab).ino, process.env.DOCKER_HOST ?? ""];
  return hexOf(digestOf(JSON.stringify(identity))).slice(0, 24);
}

function runnerOf(file: string, owner: string, id: string, endLease: () => void): Runner {
  return {
    labels: { "lab.owner": owner, "lab.runner": id },
    release(allRemoved): void {
      if (allRemoved) rmSync(file, { force: true });
      endLease();
    },
  };
}

export function becomeRunner(lab: string): Runner {
  const folder = folderOf(lab);
  try {
    const [owner, id] = [ownerOf(lab), randomBytes(8).toString("hex")];
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, ".gitignore"), "*\n");
    // Locked before it gets its name, or a tick could take it for a dead runner's.
    const [unnamed, file] = [join(folder, id), join(folder, `${owner}-${id}`)];
    const endLease = tryLease(unnamed);
    if (!endLease) throw new Error("its lock is taken");
    renameSync(unnamed, file);
    return runnerOf(file, owner, id, endLease);
  } catch (error) {
    throw new Fault("disk-failed", `Could not write this runner's file in ${folder}: ${messageOf(error)}`);
  }
}

/** Each is held until it is released, so two ticks never clear up after the same one. */
export function* deadRunners(lab: string): Generator<Runner> {
  const folder = folderOf(lab);
  if (!existsSync(folder)) return;
  const owner = ownerOf(lab);
  for (const name of readdirSync(folder).filter((each) => each.startsWith(`${owner}-`))) {
    const endLease = tryLease(join(folder, name));
    if (endLease) yield runnerOf(join(folder, name), owner, name.slice(owner.length + 1), endLease);
  }
}
