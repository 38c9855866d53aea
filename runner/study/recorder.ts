import type { StudyEvent } from "../../studies/record/events.ts";
import type { Study } from "../../studies/study.ts";

/** Events that come this close together share one write to the disk. A kill loses no more than this. */
const gatherMilliseconds = 100;

/** Writes a runner's events in order, each after the files that it names are durable. */
export class Recorder {
  readonly #study: Study;
  readonly #failed: (error: unknown) => void;
  #waiting: StudyEvent[] = [];
  #writing: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor(study: Study, failed: (error: unknown) => void) {
    this.#study = study;
    this.#failed = failed;
  }

  add(event: StudyEvent): void {
    this.#waiting.push(event);
    this.#timer ??= setTimeout(() => this.flush().catch(this.#failed), gatherMilliseconds);
  }

  /** Resolves once all that was added is in the record, and so in the study's state. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writing = this.#writing.then(async () => {
      const events = this.#waiting;
      this.#waiting = [];
      if (events.length === 0) return;
      await this.#study.outputs.settle();
      // After a halt, only the money that was spent is still news.
      this.#study.append(() => (this.#study.state.end ? events.filter(({ type }) => type === "spent") : events));
    });
    return this.#writing;
  }

  write(...events: StudyEvent[]): Promise<void> {
    this.#waiting.push(...events);
    return this.flush();
  }
}
