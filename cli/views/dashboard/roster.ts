import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Tone } from "../../../reports/tone.ts";
import { type Status, statusOf } from "../../../studies/status.ts";
import { type Lab, studyIds, studyPath } from "../../../workspace/lab.ts";

/** A line on the lab as a whole. */
interface Note {
  text: string;
  tone?: Tone;
}

/** The studies' statuses. A record is read again only when it has changed, so a quiet lab costs one `stat` a study. */
export class Roster {
  readonly lab: Lab;
  notes: Note[] = [];
  #known = new Map<string, { stamp: string; status: Status }>();

  constructor(lab: Lab) {
    this.lab = lab;
  }

  /** What wants attention first, then what moved last. */
  get statuses(): Status[] {
    const rank = ({ state }: Status): number =>
      ["damaged", "paused", "under-way", "registered", "ended"].indexOf(state);
    const recency = ({ state, since }: Status): number => (state === "ended" ? Date.parse(since ?? "") : 0);
    return [...this.#known.values()]
      .map(({ status }) => status)
      .sort((a, b) => rank(a) - rank(b) || recency(b) - recency(a));
  }

  /** The studies that changed, came or went; undefined if nothing did, the notes included. */
  async refresh(): Promise<Set<string> | undefined> {
    const before = this.#known;
    const now: typeof before = new Map();
    for (const id of studyIds(this.lab)) {
      const file = statSync(studyPath(this.lab, id, "record"), { throwIfNoEntry: false });
      const stamp = `${file?.size} ${file?.ctimeMs}`;
      const known = before.get(id);
      now.set(id, known?.stamp === stamp ? known : { stamp, status: await statusOf(this.lab, id) });
    }
    this.#known = now;
    const changed = new Set([...before.keys(), ...now.keys()].filter((id) => before.get(id) !== now.get(id)));
    const notes = this.notes;
    this.notes = this.#notes();
    return changed.size > 0 || !isDeepStrictEqual(notes, this.notes) ? changed : undefined;
  }

  #notes(): Note[] {
    return [];
  }
}
