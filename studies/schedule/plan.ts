import { selects } from "../../protocols/labels.ts";
import { armNamed, isEvidence, outcomeNamed } from "../../protocols/protocol.ts";
import { futilityWatcher } from "../verdicts/futility.ts";
import { pairAt, questionOf } from "./pairs.ts";
import { type Block, type Course, isSettled, type Slot, schedule, trialAt } from "./schedule.ts";
import { type Replay, replayScreen } from "./screen.ts";

/** One arm's share of a block. Its trials share a container. */
export interface Job {
  /** The block's place in the schedule. */
  index: number;
  slots: Slot[];
  arm: string;
}

interface Watch {
  arm: string;
  next: number;
  stops(slot: Slot): boolean;
}

/**
 * The trials that a stage counts. The futility rule reads pairs in schedule order only, so where an arm stops does
 * not depend on how many trials ran at once; any that ran beyond that point are left out.
 */
export class Plan {
  readonly course: Course;
  readonly blocks: readonly Block[];
  /** Of a screen. */
  readonly replay: Replay | undefined;
  /** How many blocks each stopped arm counts. */
  readonly cutoffs = new Map<string, number>();
  readonly #watches: Watch[];

  constructor(course: Course) {
    const { stage } = course;
    this.course = course;
    this.replay = stage.screen && replayScreen(course, stage.screen);
    this.blocks = this.replay?.blocks ?? schedule(course);
    this.#watches = stage.stop_early && isEvidence(stage) ? course.judged.map((arm) => this.#watch(arm)) : [];
    this.catchUp();
  }

  /** Takes in the pairs that have settled since the last call. */
  catchUp(): void {
    for (const watch of this.#watches) {
      const { arm } = watch;
      const against = armNamed(this.course.protocol, arm).against ?? arm;
      while (!this.cutoffs.has(arm) && watch.next < this.blocks.length) {
        const slots = this.blocks[watch.next]?.slots ?? [];
        if (!isSettled(this.course, slots, arm) || !isSettled(this.course, slots, against)) break;
        watch.next++;
        if (slots.some(watch.stops)) this.cutoffs.set(arm, watch.next);
      }
    }
  }

  wants({ index, arm }: Job): boolean {
    const { protocol, judged } = this.course;
    const needs = (other: string): boolean => other === arm || armNamed(protocol, other).against === arm;
    return judged.some((other) => index < (this.cutoffs.get(other) ?? this.blocks.length) && needs(other));
  }

  jobs(from = 0): Job[] {
    return this.blocks
      .slice(from)
      .flatMap(({ slots, arms }, at) => arms.map((arm) => ({ index: from + at, slots, arm })))
      .filter((job) => this.wants(job));
  }

  /** A screen's next batch, once all before it has settled. Empty if it has none, or if any of it was tried before. */
  nextBatch(): Job[] {
    const from = this.blocks.length;
    this.replay?.catchUp();
    const jobs = this.jobs(from);
    return jobs.some(({ slots, arm }) => slots.some((slot) => trialAt(this.course, slot, arm))) ? [] : jobs;
  }

  /** The slots of a judged arm's pairs. */
  slotsOf(arm: string): Slot[] {
    return this.blocks
      .slice(0, this.cutoffs.get(arm))
      .filter(({ arms }) => arms.includes(arm))
      .flatMap(({ slots }) => slots);
  }

  #watch(arm: string): Watch {
    const { course } = this;
    const { stage } = course;
    const isClustered = Boolean(stage.cluster ?? stage.sequence) || stage.repeats > 1;
    const watchers = stage.decide.map((decide) => {
      const outcome = outcomeNamed(course.protocol, decide.outcome);
      const planned = stage.cases.filter((item) => selects(outcome, item)).length;
      const watcher = futilityWatcher(questionOf(course, arm, decide), planned, isClustered);
      return (slot: Slot): boolean =>
        selects(outcome, slot.item) && watcher?.(pairAt(course, slot, arm, outcome)) === true;
    });
    return { arm, next: 0, stops: (slot) => watchers.map((stops) => stops(slot)).includes(true) };
  }
}
