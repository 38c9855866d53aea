import { existsSync } from "node:fs";
import { InputError } from "../common/errors.ts";
import { type Lab, type layout, studyIds, studyPath } from "../lab/lab.ts";
import type { Digest } from "../lab/storage/digest.ts";
import { Log } from "../lab/storage/log.ts";
import { damaged, Store } from "../lab/storage/store.ts";
import { methodVersions, type Protocol } from "../protocols/protocol.ts";
import type { Recorded, StudyEvent } from "./record/events.ts";
import { apply } from "./record/fold.ts";
import { emptyState, type State, versionOf } from "./record/state.ts";

export function requireStudy(lab: Lab, id: string): void {
  const ids = studyIds(lab);
  if (ids.includes(id)) return;
  const hint = existsSync(id)
    ? "Give the study's id, not its file. `lab register FILE` registers a draft and prints the id."
    : `Its studies are: ${ids.join(", ") || "none yet"}. \`lab register FILE\` adds one.`;
  throw new InputError({ code: "unknown-study", message: `This lab has no study "${id}".`, hint });
}

/** A registered study: its frozen protocol, and the state that its record folds to. Opening it checks the chain. */
export class Study {
  readonly lab: Lab;
  readonly id: string;
  readonly state: State = emptyState();
  readonly record: Log<StudyEvent>;
  readonly files: Store;
  readonly outputs: Store;

  /** `see` gets each event just before it is folded in. */
  constructor(lab: Lab, id: string, see?: (event: Recorded, study: Study) => void) {
    requireStudy(lab, id);
    this.lab = lab;
    this.id = id;
    this.files = new Store(this.path("files"));
    this.outputs = new Store(this.path("outputs"));
    this.record = new Log<StudyEvent>(this.path("record"), (event) => {
      if (!this.state.registered && event.type !== "registered")
        throw damaged(this.path("record"), "This log is not a study's record.", 1);
      see?.(event as Recorded, this);
      try {
        apply(this.state, event as Recorded, (hash) => this.readProtocol(hash));
      } catch (error) {
        // The fold is pure, and knows no file.
        if (error instanceof InputError) error.problem.at ??= { file: this.path("record") };
        throw error;
      }
    }).catchUp();
    const { registered } = this.state;
    if (!registered) throw damaged(this.record.file, "The record is missing or empty.");
    if (registered.study !== id)
      throw damaged(this.record.file, `This is the record of "${registered.study}", not "${id}".`);
  }

  /** Of the version in force. */
  get hash(): Digest {
    return this.state.current;
  }

  get protocol(): Protocol {
    return versionOf(this.state, this.hash).protocol;
  }

  readProtocol(hash: Digest): Protocol {
    const protocol: Protocol = JSON.parse(this.files.read(hash, "The frozen protocol").toString());
    if (methodVersions.includes(protocol.method)) return protocol;
    const message = `This study is decided by method ${protocol.method}, which this version of lab does not have.`;
    throw new InputError({ code: "newer-format", at: { file: this.path("text") }, message, hint: "Update lab." });
  }

  path(part: keyof typeof layout): string {
    return studyPath(this.lab, this.id, part);
  }

  /** `choose` sees all that other processes have written. */
  append(choose: () => readonly StudyEvent[]): void {
    this.record.append(choose, { protocol: this.hash });
  }
}
