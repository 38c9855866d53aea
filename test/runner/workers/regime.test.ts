import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { noBubblewrap, write } from "../../lab.ts";
import { allText } from "../../models/studies.ts";
import { events, json, numbered, protocol, registered, withoutBubblewrap } from "../../study.ts";
import {
  comparisons,
  copyOf,
  held,
  here,
  runner,
  server,
  setWorkers,
  splitPairs,
  until,
  withServer,
  worker,
} from "./fleet.ts";

const env = { TOKEN: "only-on-workers" };
const regime = { version: { probe: "cat here/version" } };
const workersOf = (folder, type) => new Set(events(folder, type).map(({ worker }) => worker));

/** The regime is that of most workers, and one that differs or moves spoils nothing. */
async function regimeMoves({ url, good, shaky, odd }) {
  const script = `${held}; [ "$(cat here/version)$(cat note)$V" = 1goodnew ] && echo yes || echo no`;
  const draft = protocol(script, { baseline: { ...here, files: ["note"] }, regime });
  const folder = await registered(draft, { "here/version": "2", note: "good" });
  setWorkers(folder, url);
  for (const each of [good, shaky]) each.hold();

  // The runner has the odd worker's version, and no bubblewrap.
  const run = runner(folder, { env: withoutBubblewrap() });
  await odd.says(`Turned away from "s". Its regime is not the stage's: "version" changed from "1" to "2".`);
  for (const each of [good, shaky]) await until(each.isHeld);
  const cache = join(good.folder, ".cache/files");
  writeFileSync(join(cache, readdirSync(cache)[0]), "evil");
  await good.says(/Turned away .*copy of one was changed/);
  write(shaky.folder, { "here/version": "3" });
  await shaky.says(/Turned away .*"version" changed from "1" to "3"/);
  good.free();

  await run.ended();
  write(shaky.folder, { "here/version": "1" });
  shaky.free();
  expect(comparisons(folder)).toMatchObject([[{ pairs: 8, gained: 8, void: 0 }]]);
  expect(events(folder, "stage-started")).toMatchObject([
    { sandbox: "bubblewrap", regime: { version: { value: "1" } } },
  ]);
  expect(workersOf(folder, "trial-ran")).toEqual(new Set([good.id]));
  expect(events(folder, "trial-ran").map(({ attempt }) => attempt)).toEqual(Array(16).fill(1));
  expect(events(folder, "regime-broken").map(({ what }) => what.slice(0, 18))).toEqual(
    [good, shaky].map(({ id }) => `On worker ${id}`),
  );
}

/** A broken worker voids nothing, a pair's own fault voids it, and a retried pair is not split. */
async function setupFails({ url, good, shaky, odd }) {
  // The new arm can't be set up on a broken worker, and no worker can grade its case 3.
  const baseline = { ...here, secrets: ["TOKEN"], setup: '[ ! -e here/broken ] || [ "$V" = old ]' };
  const script = `${held}; echo $TOKEN >&2; case $V$n in new3) echo perhaps;; new*) echo yes;; *) echo no;; esac | tee answer`;
  const draft = protocol(script, { baseline, outcomes: { ok: { when: { ask: "cat answer" } } } });
  const own = { TOKEN: "only-in-the-lab" };
  const folder = await registered(draft, { "here/version": "1" }, own);
  const alone = copyOf(folder);
  setWorkers(folder, url);
  good.hold();
  write(shaky.folder, { "here/broken": "" });

  const run = runner(folder);
  await odd.says("The secret TOKEN is not set.");
  await until(() => events(folder, "trial-faulted").length >= 5);
  good.free();
  await run.ended();
  await shaky.says("A trial that works on other workers fails on it: `setup` ended with");
  rmSync(join(shaky.folder, "here/broken"));
  expect(comparisons(folder)).toMatchObject([[{ gained: 7, lost: 0, void: 0 }]]);
  expect(events(folder, "trial-ungradable")).toMatchObject([{ case: "3", arm: "new" }]);
  expect(workersOf(folder, "trial-ran")).toEqual(new Set([good.id, shaky.id]));
  expect(splitPairs(folder)).toEqual([]);
  expect(allText(folder)).not.toContain(env.TOKEN);

  // Had `workers` been taken out, the lab would have run the half-done pairs again, whole.
  cpSync(join(folder, "studies/s/outputs"), join(alone, "studies/s/outputs"), { recursive: true });
  const lines = readFileSync(join(folder, "studies/s/record.jsonl"), "utf8").split(/(?<=\n)/);
  const secondFault = lines.filter((line) => line.includes("trial-faulted"))[1];
  write(alone, { "studies/s/record.jsonl": lines.slice(0, lines.indexOf(secondFault)).join("") });
  expect(events(alone, "trial-graded")).not.toEqual([]);
  await runner(alone, { env: own }).ended();
  // The pairs are the same, but on the workers the faults all fell on one arm.
  expect(comparisons(alone)).toMatchObject([[{ pairs: 8, gained: 7, lost: 0, verdict: "helps" }]]);
  expect(comparisons(folder)).toMatchObject([[{ pairs: 8, gained: 7, lost: 0, reason: "one-sided-faults" }]]);
  expect(splitPairs(alone)).toEqual([]);
  expect(events(alone, "regime-broken")).toEqual([]);

  // An amendment that changes the commands asks nothing of the runner's machine, which has no secret.
  write(folder, { "study.yaml": stringify(protocol(script, { baseline })) });
  await json(folder, ["amend", "s", "study.yaml", "--reason", "The output says it all."], 0, own);
  await runner(folder).ended();
  expect(events(folder, "stage-kept")).toMatchObject([{ regime: { "program tee": {} } }]);
}

/** A worker on which an arm always crashes does not decide the study, and a real crash still counts. */
async function armCrashes({ url, good, shaky }) {
  const script = `[ -e here/lacks-$V ] && { echo no library >&2; exit 1; }; ${held}; [ $V$n = new5 ] && exit 1; echo yes`;
  const folder = await registered(protocol(script, { baseline: here }), { "here/version": "1" });
  setWorkers(folder, url);
  write(shaky.folder, { "here/lacks-new": "" });
  for (const each of [good, shaky]) each.hold();

  const run = runner(folder);
  for (const each of [good, shaky]) await until(each.isHeld);
  for (const each of [shaky, good]) each.free();
  await run.ended();
  await shaky.says(/No trial of "new" completes on it.*no library/);
  expect(comparisons(folder)).toMatchObject([[{ pairs: 8, gained: 0, lost: 1 }]]);
  expect(workersOf(folder, "trial-ran")).toEqual(new Set([good.id]));
}

/** Of two workers that differ, the one that is like the lab's own machine is used, whichever came first. */
async function evenSplit({ url, good, shaky }) {
  const stages = [{ role: "pilot", cases: "cases.csv" }];
  const draft = protocol("echo yes", { baseline: here, regime, stages });
  const folder = await registered(draft, { "cases.csv": numbered(1), "here/version": "4" });
  const other = copyOf(folder);
  write(other, { "here/version": "1" });
  write(shaky.folder, { "here/version": "4" });
  for (const lab of [folder, other]) setWorkers(lab, url);
  await Promise.all([folder, other].map((lab) => runner(lab).ended()));
  expect([folder, other].map((lab) => [...workersOf(lab, "trial-ran")])).toEqual([[shaky.id], [good.id]]);
}

withServer("workers that differ", () => {
  // The studies share their workers, which cost more to start than to use.
  test.skipIf(noBubblewrap)("never decide a study, whether in regime, setup or crashes", async () => {
    const { url } = await server();
    const [good, shaky, odd] = await Promise.all([
      worker(url, { env }),
      worker(url, { env }),
      worker(url, { files: { "here/version": "2" } }),
    ]);
    const fleet = { url, good, shaky, odd };
    await regimeMoves(fleet);
    await setupFails(fleet);
    await odd.stop();
    await armCrashes(fleet);
    await evenSplit(fleet);
  });
});
