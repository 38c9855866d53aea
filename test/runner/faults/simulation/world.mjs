import { clock } from "./clock.mjs";
import { Disk, systemError } from "./disk.mjs";

const day = 86_400_000;

/** What one schedule does to the runner, and what it has seen the runner do. */
export class World {
  /** The world that the disk, the sandbox and the provider are in now. */
  static current;

  /** Each fault comes at the write with its number, counted over all of the runner's lives. */
  faults = [];
  writes = 0;
  story = [];
  /** Why the process is dead: nothing that it still tries has any effect. */
  death;
  /** When each passing trouble ends. */
  until = { "full-disk": 0, sandbox: 0, provider: 0 };
  /** Each log as it was at its last sync. */
  promised = new Map();
  calls = 0;
  leases = new Set();

  constructor(root, seeded, seed) {
    this.disk = new Disk(root, this);
    this.random = seeded(`faults ${seed}`);
    // The same in every schedule, so that each runs as the unbroken one does until its first fault.
    this.timing = seeded("timing");
    // Just before a new month, whose logs are new files.
    Object.assign(clock, { elapsed: 0, origin: Date.parse("2027-01-31T23:59:58Z") });
    Math.random = this.timing;
  }

  /** Gives the disk a file that no power cut can take. */
  preexisting(path, content) {
    this.disk.writeFileSync(path, content);
    this.disk.top.synced = new Map(this.disk.top.names);
    const file = this.disk.find(path);
    file.synced = file.bytes;
  }

  latency(most) {
    return clock.sleep(this.timing() * most);
  }

  has(trouble) {
    return clock.elapsed < this.until[trouble];
  }

  /** `partly` does some of the write. */
  write(step, path, partly) {
    if (this.death) throw new Error("dead");
    const number = this.writes++;
    for (const { kind } of this.faults.filter(({ at }) => at === number)) {
      this.story.push({ kind, write: number, step, path: path.slice(this.disk.root.length + 1) });
      if (kind === "clock-ahead") clock.origin += this.random() ** 4 * 400 * day;
      else if (kind === "clock-back") clock.origin -= this.random() ** 4 * 400 * day;
      else if (kind in this.until) this.until[kind] = clock.elapsed + this.random() ** 3 * 60_000;
      else this.death = kind;
    }
    if (!this.death && !(this.has("full-disk") && step !== "remove")) return;
    partly?.(this.random);
    throw this.death ? new Error("dead") : systemError("ENOSPC", path);
  }

  synced(path, bytes) {
    if (path.endsWith(".jsonl") && !path.includes(".registering-")) this.promised.set(path, bytes);
  }
}

export const faultKinds = ["power-cut", "kill", "full-disk", "sandbox", "provider", "clock-ahead", "clock-back"];
const swept = faultKinds.slice(0, 3);

/** The first seeds put each of the `swept` faults at each write in turn. Every seed draws others to come after it. */
export function scheduleOf(seed, writes, random) {
  const draw = (count) => Math.floor(random() * count);
  const first = swept[Math.floor(seed / writes)];
  const faults = first ? [{ kind: first, at: seed % writes }] : [];
  const from = first ? (seed % writes) + 1 : 0;
  // What a kill left unsynced is lost by a power cut soon after it.
  if (first === "kill") faults.push({ kind: "power-cut", at: from + draw(20) });
  for (const kind of faultKinds) {
    if (faults.some((fault) => fault.kind === kind) || random() < (first ? 0.7 : 0.4)) continue;
    faults.push({ kind, at: from + draw(writes - from) });
  }
  return faults;
}
