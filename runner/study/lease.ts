import { type Lab, studyPath } from "../../lab/lab.ts";
import { tryLease } from "../../lab/storage/lock.ts";
import { requireStudy, type Study } from "../../studies/study.ts";

/** Does the work under a study's lease. Undefined if a runner holds it. */
export async function withLease<T>(lab: Lab, id: string, work: () => Promise<T>): Promise<T | undefined> {
  requireStudy(lab, id);
  const release = tryLease(studyPath(lab, id, "lease"));
  if (!release) return undefined;
  try {
    return await work();
  } finally {
    release();
  }
}

/** For the holder of the lease: a runner that left in mid-stage without a word must have been killed. */
export function noteDeadRunner(study: Study): void {
  study.append(() => {
    const { running, end } = study.state;
    return running && !end ? [{ type: "interrupted", during: running.stage, last_seen: running.at }] : [];
  });
}
