import { join } from "node:path";
import { type Lab, studyIds } from "../../lab/lab.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import { type Digest, digestOf } from "../../lab/storage/digest.ts";
import { appendEvent, readEvents } from "../../lab/storage/log.ts";
import { type Ended, readEnding } from "../../studies/status.ts";
import { holds } from "../../studies/verdicts/combine.ts";
import type { Handoff } from "./handoffs.ts";

/** Why an arm has no task. It never holds the text of a leak. */
export interface Withheld {
  arm: string | null;
  code: "unmet" | "base-failed" | "leak" | "withdrawn" | "damaged";
  message: string;
  hint: string;
}

/** A study that passed was weighed for a hand-off, at this head of its record and under these settings. */
interface Considered {
  type: "considered";
  study: string;
  head: Digest;
  settings: Digest;
  withheld: Withheld[];
}

export function settingsDigest({ require, leaks }: Settings): Digest {
  return digestOf(JSON.stringify([require, leaks]));
}

const fileIn = (lab: Lab): string => join(lab, "handoffs", "considered.jsonl");

/** The latest for each study. */
function considered(lab: Lab): Map<string, Considered & { at: string }> {
  const events = readEvents<Considered>(fileIn(lab)).filter(({ type }) => type === "considered");
  return new Map(events.map((event) => [event.study, event]));
}

export function noteConsidered(lab: Lab, event: Considered): void {
  appendEvent(fileIn(lab), event);
}

/** The ended studies that may need a task opened, revised or withdrawn. It reads only the tails of records. */
export function unconsidered(lab: Lab, settings: Settings, tasks: readonly Handoff[]): [study: string, end: Ended][] {
  const latest = considered(lab);
  const digest = settingsDigest(settings);
  return studyIds(lab).flatMap((id): [string, Ended][] => {
    const [end, last] = [readEnding(lab, id), latest.get(id)];
    if (!end || !(holds(end.verdict) || tasks.some(({ study }) => study === id))) return [];
    const isCurrent = last?.head === end.head && (last.withheld.length === 0 || last.settings === digest);
    return isCurrent ? [] : [[id, end]];
  });
}

/** Why each arm that passed has no task, for the studies that stand as they were considered. */
export function withheldNow(lab: Lab): (Withheld & { study: string; at: string })[] {
  return [...considered(lab).values()].flatMap(({ study, at, head, withheld }) =>
    withheld.length > 0 && readEnding(lab, study)?.head === head
      ? withheld.map((each) => ({ study, ...each, at }))
      : [],
  );
}
