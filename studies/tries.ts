import { createHash } from "node:crypto";
import { join } from "node:path";
import { armNamed, type Case, candidates, type Protocol, type Role, type Stage } from "../protocols/protocol.ts";
import { LabError } from "../workspace/errors.ts";
import { type Lab, studyIds } from "../workspace/lab.ts";
import { Log } from "../workspace/storage/log.ts";
import { type Anchor, anchors } from "./record/journal.ts";
import { casesRun, coursesOf } from "./schedule/schedule.ts";
import { statusOf } from "./status.ts";
import { Study } from "./study.ts";

type Objection = "blocked" | "refuted";

/** Another study that ran some of a study's cases, or was blocked from running them. */
export interface Try {
  study: string;
  /** Null if it had not ended. */
  verdict: string | null;
  /** Its folder is gone from the lab. */
  deleted?: true;
  /** `blocked`: the reviewer stopped it before it ran anything. `refuted`: the critic refuted one of its arms. */
  objection?: Objection;
  /** The arms whose very comparison it made too. */
  same_arms: string[];
  /** How many of each stage's cases it ran. Null if nothing is left to tell. */
  stages: { stage: string; role: Role; shared: number; cases: number }[] | null;
}

/** Kept outside the study's folder, so that deleting a study does not hide that it ran. */
interface Use {
  type: "cases-used";
  study: string;
  /** When it was registered, which tells it from a deleted study with the same id. */
  registered: string;
  comparisons: string[];
  /** Fingerprints, between spaces. */
  cases: string;
  objection?: Objection;
}

function fingerprint(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 10);
}

/** A case is its input, whatever its id, labels, letter case or spacing. */
function casesOf(protocol: Protocol, stage: Stage): string[] {
  const of = ({ input, workspace }: Case): string => fingerprint([input.toLowerCase().replace(/\s+/g, ""), workspace]);
  return casesRun(protocol, stage).map(of);
}

/** What an arm and its reference run, whatever they are named. A longer time limit makes no new question. */
function comparisonOf(protocol: Protocol, name: string): string {
  const { against, changes } = armNamed(protocol, name);
  const isAboutLimits = changes.some((change) => change.startsWith("limits."));
  return fingerprint(
    [name, against ?? name].map((side) => {
      const { limits, models, ...subject } = armNamed(protocol, side).subject;
      return [subject, Object.values(models).map(({ alias: _, ...model }) => model), isAboutLimits && limits];
    }),
  );
}

function openUses(lab: Lab): { log: Log<Use>; uses: Use[] } {
  const uses: Use[] = [];
  const log = new Log<Use>(join(lab, "archive", "cases.jsonl"), (event) => {
    if (event.type === "cases-used") uses.push(event);
  });
  return { log: log.catchUp(), uses };
}

/** A use for each stage that has started, or that a block keeps from starting. */
function usesBy(study: Study, objection?: Objection): Use[] {
  const { id, protocol, state } = study;
  const comparisons = candidates(protocol).map((arm) => comparisonOf(protocol, arm));
  const stages = objection === "blocked" ? protocol.stages : coursesOf(study).map(({ stage }) => stage);
  return stages.map((stage) => ({
    type: "cases-used",
    study: id,
    registered: state.registered?.at ?? "",
    comparisons,
    cases: casesOf(protocol, stage).sort().join(" "),
    objection,
  }));
}

/** Called before a stage's trials run, and before a gate's objection is recorded. */
export function noteUse(study: Study, objection?: Objection): void {
  const { log, uses } = openUses(study.lab);
  const key = ({ study, registered, comparisons, cases, objection }: Use): string =>
    [study, registered, comparisons, cases, objection].join();
  log.append(() => {
    const noted = new Set(uses.filter((use) => use.study === study.id).map(key));
    return usesBy(study, objection).filter((use) => !noted.has(key(use)));
  });
}

function verdictIn(journal: Map<string, Anchor[]>, id: string): string | null {
  return journal.get(id)?.findLast(({ verdict }) => verdict)?.verdict ?? null;
}

/** Every other study of the lab that has run any of these cases so far. A draft has no `registered` time. */
export async function triesOf(lab: Lab, protocol: Protocol, registered?: string): Promise<Try[]> {
  const { uses } = openUses(lab);
  const [present, journal] = [studyIds(lab), anchors(lab)];
  const noted = new Set(uses.map(({ study }) => study));
  const tries: Try[] = [];
  // A study that was copied in, or whose uses were lost, still has its record.
  for (const id of new Set([...present, ...journal.keys()])) {
    if (noted.has(id) || id === protocol.id) continue;
    try {
      uses.push(...usesBy(new Study(lab, id)));
    } catch (error) {
      if (!(error instanceof LabError)) throw error;
      const verdict = verdictIn(journal, id);
      if (verdict)
        tries.push({
          study: id,
          verdict,
          deleted: present.includes(id) ? undefined : true,
          same_arms: [],
          stages: null,
        });
    }
  }

  const own = protocol.stages.map((stage) => ({ stage, cases: casesOf(protocol, stage) }));
  const runs = new Map<string, Use[]>();
  for (const use of uses) {
    const key = `${use.study} ${use.registered}`;
    runs.set(key, [...(runs.get(key) ?? []), use]);
  }
  for (const [key, all] of runs) {
    // Once a study has run, a block of it was overruled or answered.
    const ran = all.filter(({ objection }) => objection !== "blocked");
    const run = ran.length > 0 ? ran : all;
    const id = run[0]?.study ?? "";
    const isLatest = [...runs].findLast(([, [use]]) => use?.study === id)?.[0] === key;
    const isItself =
      id === protocol.id && (registered ? run[0]?.registered === registered : isLatest && present.includes(id));
    if (isItself) continue;
    const seen = new Set(run.flatMap(({ cases }) => cases.split(" ")));
    const stages = own
      .map(({ stage: { id, role }, cases }) => ({
        stage: id,
        role,
        shared: cases.filter((item) => seen.has(item)).length,
        cases: cases.length,
      }))
      .filter(({ shared }) => shared > 0);
    if (stages.length === 0) continue;
    const made = run.flatMap(({ comparisons }) => comparisons);
    const isKept = isLatest && id !== protocol.id && present.includes(id);
    const known = isKept ? journal : anchors(lab, run[0]?.registered);
    tries.push({
      study: id,
      verdict: (isKept ? (await statusOf(lab, id)).verdict : null) ?? verdictIn(known, id),
      deleted: isKept ? undefined : true,
      objection: run.find(({ objection }) => objection)?.objection,
      same_arms: candidates(protocol).filter((arm) => made.includes(comparisonOf(protocol, arm))),
      stages,
    });
  }
  return tries;
}
