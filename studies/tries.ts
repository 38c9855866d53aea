import { LabError } from "../common/errors.ts";
import { type Lab, studyIds } from "../lab/lab.ts";
import { candidates, type Protocol } from "../protocols/protocol.ts";
import { type Anchor, anchors } from "./record/journal.ts";
import type { Try } from "./record/try.ts";
import { casesOf, comparisonOf, readUses, type Use, usesBy } from "./record/uses.ts";
import { readStatus } from "./status.ts";
import { Study } from "./study.ts";

/** Every other study of the lab that has run any of these cases so far. A draft has no `registered` time. */
export async function readTries(lab: Lab, protocol: Protocol, registered?: string): Promise<Try[]> {
  const noted = readUses(lab);
  const [present, journal] = [new Set(studyIds(lab)), anchors(lab)];
  const known = new Set([protocol.id, ...noted.map(({ study }) => study)]);
  const { uses, unreadable } = usesFromRecords(
    lab,
    [...new Set([...present, ...journal.keys()])].filter((id) => !known.has(id)),
  );
  const tries = unreadable.flatMap((study): Try[] => {
    const verdict = verdictIn(journal, study);
    return verdict
      ? [{ study, verdict, deleted: present.has(study) ? undefined : true, same_arms: [], stages: null }]
      : [];
  });

  const own = protocol.stages.map((stage) => ({ stage, cases: casesOf(protocol, stage) }));
  const runs = runsIn([...noted, ...uses]);
  const latest = new Map(runs.map((run) => [run.study, run]));
  for (const run of runs) {
    const { study } = run;
    const isPresent = latest.get(study) === run && present.has(study);
    if (study === protocol.id && (registered ? run.registered === registered : isPresent)) continue;
    // Once a study has run, a block of it was overruled or answered.
    const ran = run.uses.filter(({ objection }) => objection !== "blocked");
    const counted = ran.length > 0 ? ran : run.uses;
    const seen = new Set(counted.flatMap(({ cases }) => cases.split(" ")));
    const stages = own
      .map(({ stage: { id, role }, cases }) => ({
        stage: id,
        role,
        shared: cases.filter((item) => seen.has(item)).length,
        cases: cases.length,
      }))
      .filter(({ shared }) => shared > 0);
    if (stages.length === 0) continue;
    const made = counted.flatMap(({ comparisons }) => comparisons);
    const isKept = isPresent && study !== protocol.id;
    tries.push({
      study,
      verdict: isKept
        ? ((await readStatus(lab, study)).verdict ?? verdictIn(journal, study))
        : verdictIn(anchors(lab, run.registered), study),
      deleted: isKept ? undefined : true,
      objection: counted.find(({ objection }) => objection)?.objection,
      same_arms: candidates(protocol).filter((arm) => made.includes(comparisonOf(protocol, arm))),
      stages,
    });
  }
  return tries;
}

/** A study that was copied in, or whose uses were lost, may still have its record. */
function usesFromRecords(lab: Lab, ids: readonly string[]): { uses: Use[]; unreadable: string[] } {
  const uses: Use[] = [];
  const unreadable: string[] = [];
  for (const id of ids) {
    try {
      uses.push(...usesBy(new Study(lab, id)));
    } catch (error) {
      if (!(error instanceof LabError)) throw error;
      unreadable.push(id);
    }
  }
  return { uses, unreadable };
}

interface Run extends Pick<Use, "study" | "registered"> {
  uses: Use[];
}

/** One for each registration of an id, the earliest first. */
function runsIn(uses: readonly Use[]): Run[] {
  const runs = new Map<string, Run>();
  for (const use of uses) {
    const { study, registered } = use;
    const run = runs.get(`${study} ${registered}`) ?? { study, registered, uses: [] };
    run.uses.push(use);
    runs.set(`${study} ${registered}`, run);
  }
  return [...runs.values()];
}

function verdictIn(journal: Map<string, Anchor[]>, id: string): string | null {
  return journal.get(id)?.findLast(({ verdict }) => verdict)?.verdict ?? null;
}
