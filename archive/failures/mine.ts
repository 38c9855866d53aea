import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { type Problem, Refusal } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import { Guard } from "../../workspace/leaks/guard.ts";
import type { Settings } from "../../workspace/settings/settings.ts";
import { tryLease } from "../../workspace/storage/lock.ts";
import { transcriptFiles } from "../transcripts/files.ts";
import { Cursors, minerOf } from "./cursors.ts";
import type { Mask } from "./describe.ts";
import { type Failure, Failures } from "./failures.ts";
import type { Asked } from "./miner.ts";
import { type Mode, modesOf } from "./modes.ts";
import { type Mining, scan } from "./scan.ts";

export interface Mined {
  files: number;
  /** The files that were new or had changed. */
  read: number;
  /** The new ones. */
  failures: Failure[];
  modes: Mode[];
  skipped: Problem[];
  /** Null if no model has the role. */
  miner: Asked | null;
}

/** The same short texts come again and again: tools' names, and the commonest errors. */
export function masker(settings: Settings): Mask {
  const guard = new Guard(settings);
  const known = new Map<string, string>();
  return (text) => {
    if (text.length > 200) return guard.mask(text);
    if (known.size > 2000) known.clear();
    const masked = known.get(text) ?? guard.mask(text);
    known.set(text, masked);
    return masked;
  };
}

/** Adds the failures in these folders to the archive. `whole`: they are all that the settings name. */
export async function mine(
  lab: Lab,
  settings: Settings,
  paths: readonly string[],
  { signal, now, whole }: { signal: AbortSignal; now: Date; whole: boolean },
): Promise<Mined> {
  mkdirSync(join(lab, ".cache"), { recursive: true });
  const release = tryLease(join(lab, ".cache", "mining.lease"));
  if (!release) {
    throw new Refusal({ code: "busy", message: "This lab is being mined already.", hint: "Wait for that run to end." });
  }
  try {
    const { files, skipped } = transcriptFiles(lab, paths);
    const failures = new Failures(lab);
    const mining: Mining = { failures, mask: masker(settings), signal, now, found: [], skipped };
    const scanned = new Cursors(lab);
    const changed = files.filter((file) => !scanned.isDone(file));
    await scan(mining, changed, scanned);
    failures.save();
    await scanned.save();

    const model = minerOf(settings);
    let miner: Asked | null = null;
    if (model !== undefined && !signal.aborted) {
      const asked = new Cursors(lab, model);
      const { askMiner } = await import("./miner.ts");
      miner = await askMiner(
        mining,
        settings,
        files.filter((file) => !asked.isDone(file)),
        asked,
        model,
      );
      failures.save();
      await asked.save();
    }
    if (whole) {
      scanned.ran = +now;
      await scanned.save();
    }
    const modes = modesOf(failures.all.values(), settings, now);
    return { files: files.length, read: changed.length, failures: mining.found, modes, skipped, miner };
  } finally {
    release();
  }
}
