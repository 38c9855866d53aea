import { oneLine } from "../../common/text.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import type { Digest } from "../../lab/storage/digest.ts";
import type { Subject } from "../../protocols/protocol.ts";
import { placed, type TrialRuntime } from "../../trials/runtime.ts";
import { fingerprintsOf } from "./clusters.ts";
import type { CaseFolder, Kept, Recipe, Rejected } from "./folder.ts";
import { type Commit, readAuthorship, readBuiltOn, readChangedPaths, readDiff, readMessage } from "./history.ts";
import { draftStatement } from "./statement.ts";
import { noSource, type Rejection, type TaskReader } from "./task.ts";
import { validate } from "./validate.ts";

/** What it takes to turn the commits of one repository into cases. */
export interface Examiner {
  repository: string;
  recipe: Recipe;
  settings: Settings;
  folder: CaseFolder;
  reader: TaskReader;
  runtime: TrialRuntime;
  /** Has the set-up command and the image. */
  subject: Subject;
  /** See `Rejected.environment`. */
  environment: Digest;
}

/** Decides whether a commit makes a case. If it does, its hidden tests and its solution are written. */
export async function examine(examiner: Examiner, candidate: Commit): Promise<Kept | Rejected> {
  const { repository, recipe, settings, folder, reader, runtime, subject, environment } = examiner;
  const { commit, parents } = candidate;
  const message = await readMessage(repository, commit);
  const reject = (why: Rejection): Rejected => ({ commit, subject: oneLine(message.split("\n", 1)[0] ?? ""), ...why });
  const [parent] = parents;
  // A shallow clone can be deepened, so this is asked again at each run.
  if (!parent) return reject({ reason: noParent });
  if (parents.length > 1) return reject({ reason: "it is a merge" });
  const changed = await readChangedPaths(repository, candidate);
  const { tests, sources } = reader.sort(changed);
  if (tests.length === 0) return reject({ reason: "it changes no test" });
  if (sources.length === 0) return reject({ reason: noSource });
  const task = reader.read(candidate, changed);
  if ("reason" in task) return reject(task);
  const run = await validate(runtime, subject, recipe.test, task);
  if ("reason" in run) return { ...reject(run), environment };

  const [fixDiff, testDiff] = [
    await readDiff(repository, commit, task.sources, 0),
    await readDiff(repository, commit, tests, 3),
  ];
  const statement =
    settings.roles.drafter && (await draftStatement(runtime.lab, settings, { message, fixDiff, testDiff }));
  const input = statement || message;
  if (!input) return reject({ reason: "its message is empty" });
  const id = commit.slice(0, 12);
  await folder.writeFiles("hidden", id, placed(task.hidden(run), runtime.files));
  await folder.writeFiles("solutions", id, placed(task.solution, runtime.files));
  return {
    id,
    commit,
    parent,
    message,
    input,
    writtenBy: statement ? "drafter" : "author",
    builtOn: await readBuiltOn(repository, commit, task.sources),
    fingerprints: fingerprintsOf(fixDiff + testDiff, tests, [parent, await readAuthorship(repository, commit)]),
    tests: task.changedTests,
    passed: run.ownPassed,
    failing: task.tests.filter((path) => !run.tests.includes(path)),
    unfreezable: task.unfreezable,
  };
}

export const noParent = "it has no parent";
