import { type Lab, studyPath } from "../workspace/lab.ts";
import type { Digest } from "../workspace/storage/digest.ts";
import { backwards } from "../workspace/storage/log.ts";
import type { Conclusion, Recorded, StudyEvent } from "./events.ts";
import type { Ending } from "./verdicts/comparison.ts";

export interface Ended {
  verdict: Ending;
  arms: Conclusion["arms"];
  /** Above zero, the verdict is a miss that is not final. */
  refinements_left: number;
  at: string;
  dollars: number;
  protocol: Digest;
  /** Of the event that ended it. A study that is amended ends again. */
  hash: Digest;
  /** Of the record's last event. */
  head: Digest;
}

/** How a study stands ended, from the tail of its record alone. Undefined if it is open, or that tail is damaged. */
export function endingOf(lab: Lab, id: string): Ended | undefined {
  let head: Digest | undefined;
  for (const event of backwards<StudyEvent>(studyPath(lab, id, "record"))) {
    head ??= event.hash;
    if (event.type === "amended" || "stage" in event) return undefined;
    if (event.type !== "concluded" && event.type !== "halted") continue;
    const { at, dollars, hash } = event;
    const conclusion = event.type === "concluded" ? event : event.stands;
    return {
      verdict: conclusion?.verdict ?? "halted",
      arms: conclusion?.arms ?? [],
      refinements_left: conclusion?.refinements_left ?? 0,
      at,
      dollars,
      protocol: (event as Recorded).protocol,
      hash,
      head,
    };
  }
  return undefined;
}
