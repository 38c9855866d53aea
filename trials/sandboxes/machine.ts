import { freemem, totalmem } from "node:os";

/** A trial's share of the machine. */
export interface Share {
  /** While a trial waits for a model, it uses no core. */
  setWaiting(isWaiting: boolean): void;
  release(): void;
}

interface MachineOptions {
  /** How many trials may compute at one time. */
  cores: number;
  /** Whether more may be open while some wait for a model. They can then come to compete for the cores. */
  overcommits: boolean;
  /** What is set aside for a trial that has no `limits.memory`. */
  defaultMegabytes: number;
}

/** Trials that wait for a model take turns at computing, so the average over about this long must leave room too. */
const averageMilliseconds = 2000;
const pollMilliseconds = 50;
/** The part of the memory that trials may take. */
const usable = 0.8;

/** Elsewhere than on Linux, "free" leaves out the caches, and is nearly always tiny. */
function availableMegabytes(): number {
  const free = process.platform === "linux" ? freemem() : totalmem() / 2;
  return Math.min(free, process.constrainedMemory() || free) / 2 ** 20;
}

/** Lets trials' containers open, in order, as cores and memory allow. One is always allowed. */
export class Machine {
  readonly #options: MachineOptions;
  readonly #megabytes = availableMegabytes();
  readonly #queue: { megabytes: number; grant(): void }[] = [];
  #open = 0;
  #reserved = 0;
  #computing = 0;
  #average = 0;
  #averagedAt = performance.now();
  #timer: NodeJS.Timeout | undefined;

  constructor(options: MachineOptions) {
    this.#options = options;
  }

  get waiting(): number {
    return this.#queue.length;
  }

  /** Rejects with the signal's reason once it aborts. */
  enter(memory: number | undefined, signal: AbortSignal): Promise<Share> {
    const megabytes = memory ?? this.#options.defaultMegabytes;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        this.#queue.splice(this.#queue.indexOf(waiter), 1);
        reject(signal.reason);
        this.#advance();
      };
      const waiter = {
        megabytes,
        grant: (): void => {
          signal.removeEventListener("abort", leave);
          resolve(this.#share(megabytes));
        },
      };
      signal.addEventListener("abort", leave);
      this.#queue.push(waiter);
      this.#advance();
    });
  }

  #share(megabytes: number): Share {
    let computing = 1;
    this.#open++;
    this.#reserved += megabytes;
    this.#count(1);
    const setWaiting = (isWaiting: boolean): void => {
      this.#count(Number(!isWaiting) - computing);
      computing = Number(!isWaiting);
      this.#advance();
    };
    return {
      setWaiting,
      release: () => {
        this.#open--;
        this.#reserved -= megabytes;
        setWaiting(true);
      },
    };
  }

  #count(more: number): void {
    const now = performance.now();
    const kept = Math.exp((this.#averagedAt - now) / averageMilliseconds);
    this.#average = kept * this.#average + (1 - kept) * this.#computing;
    this.#averagedAt = now;
    this.#computing += more;
  }

  #advance(): void {
    clearTimeout(this.#timer);
    while (this.#queue[0] && this.#hasRoom(this.#queue[0].megabytes)) this.#queue.shift()?.grant();
    if (this.#queue.length > 0) this.#timer = setTimeout(() => this.#advance(), pollMilliseconds);
  }

  #hasRoom(megabytes: number): boolean {
    const { cores, overcommits } = this.#options;
    if (this.#open === 0) return true;
    this.#count(0);
    const hasCore = this.#open < cores || (overcommits && this.#computing < cores && this.#average < 0.8 * cores);
    // What is free now shows trials that take more than was set aside, and other programs.
    return (
      hasCore &&
      this.#reserved + megabytes <= usable * this.#megabytes &&
      availableMegabytes() - megabytes >= (1 - usable) * this.#megabytes
    );
  }
}
