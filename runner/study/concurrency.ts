import { availableParallelism } from "node:os";
import { BackOff } from "../../models/limiter/back-off.ts";
import { subjectsOf } from "../../protocols/lookup.ts";
import { allMeasures, commandsOf, modelsOf, partsOf } from "../../protocols/measures.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import type { TrialRuntime } from "../../trials/runtime.ts";
import { Machine } from "../../trials/sandboxes/machine.ts";
import { readOpenFilesLimit } from "../../trials/sandboxes/open-files.ts";

const maxBlocks = 512;
/** About what a coding agent takes. */
const trialMegabytes = 512;
/** File descriptors: the runner's own, and those of a prompt, of a command and of each of its services. */
const descriptors = { runner: 100, prompt: 2, command: 16, service: 8 };

/** The trials that may compute at one time, unless `--jobs` says otherwise. */
export const defaultJobs = (): number => Math.min(4, availableParallelism());

/** How many blocks of a protocol one process runs at a time. It changes as the models' limiters learn. */
export class Concurrency {
  /** What the trials are to run on. */
  readonly runtime: TrialRuntime;
  /** It never runs more. */
  readonly max: number;
  /** The limit on open files, if that is what bounds `max`. */
  readonly fileLimit: number | undefined;
  readonly #machine: Machine;
  readonly #cores: number;
  readonly #callsModels: boolean;

  constructor(runtime: TrialRuntime, protocol: Protocol, jobs: number | undefined) {
    const isTimed = allMeasures(protocol)
      .flatMap(partsOf)
      .some(({ kind }) => kind === "seconds");
    this.#cores = jobs ?? defaultJobs();
    this.#callsModels = modelsOf(protocol).length > 0;
    this.#machine = new Machine({
      cores: this.#cores,
      overcommits: !isTimed,
      defaultMegabytes: jobs === undefined ? trialMegabytes : 0,
    });
    this.runtime = { ...runtime, machine: this.#machine, backOff: new BackOff() };

    const services = Math.max(...subjectsOf(protocol).map((subject) => Object.keys(subject.services).length));
    const { runner, prompt, command, service } = descriptors;
    const each = commandsOf(protocol).length > 0 ? command + service * services : prompt;
    const files = readOpenFilesLimit();
    const wanted = jobs ?? (this.#callsModels ? maxBlocks : this.#cores);
    this.max = Math.max(1, Math.min(wanted, Math.floor((files - runner) / each)));
    this.fileLimit = this.max < (jobs ?? this.#cores) ? files : undefined;
  }

  /** Enough to fill every model's slots, with a few to spare, so that a slot never waits for a trial. */
  get limit(): number {
    return Math.min(this.max, this.#cores + (this.#callsModels ? this.runtime.models().capacity : 0));
  }

  /** A block that would only join a queue is not begun: a tick's deadline or an early stop could not take it back. */
  hasRoom(running: number): boolean {
    const waiting = this.#machine.waiting + (this.#callsModels ? this.runtime.models().waiting : 0);
    return running < this.limit && (running < this.#cores || waiting < this.#cores);
  }
}
