import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { noBubblewrap, write } from "../lab.ts";
import { allText } from "../models/studies.ts";
import { events, json, numbered, protocol, registered, until, withoutBubblewrap } from "../study.ts";
import { comparisons, held, here, runner, server, setWorkers, splitPairs, withServer, worker } from "./fleet.ts";

const hold = { "here/hold": "" };
const workersOf = (folder, type) => new Set(events(folder, type).map(({ worker }) => worker));

withServer("workers that differ", () => {
  test.skipIf(noBubblewrap)(
    "the regime is that of most workers, and one that differs or moves spoils nothing",
    async () => {
      const script = `${held}; echo $TOKEN >&2; [ "$(cat here/version)$(cat note)$V" = 1goodnew ] && echo yes || echo no`;
      const baseline = { ...here, files: ["note"], secrets: ["TOKEN"] };
      const draft = protocol(script, { baseline, regime: { version: { probe: "cat here/version" } } });
      const env = { TOKEN: "only-on-workers" };
      const folder = await registered(draft, { "here/version": "7", note: "good" }, { TOKEN: "only-to-register" });
      const { url } = await server();
      setWorkers(folder, url);
      const [good, moving, edited, other, plain, keyless] = await Promise.all([
        worker(url, { env, files: hold }),
        worker(url, { env, files: hold }),
        worker(url, { env, files: hold }),
        worker(url, { env, files: { "here/version": "2" } }),
        worker(url, { env: { ...env, ...withoutBubblewrap() } }),
        worker(url),
      ]);

      // The runner has another version, no secret and no bubblewrap.
      const run = runner(folder, { env: withoutBubblewrap() });
      await other.says(`Turned away from "s". Its regime is not the stage's: "version" changed from "1" to "2".`);
      await plain.says(/Turned away .* Its sandbox is process on .*, and the stage's is bubblewrap/);
      await keyless.says("The secret TOKEN is not set.");
      for (const each of [good, moving, edited]) await until(each.isHeld);
      write(moving.folder, { "here/version": "3" });
      await moving.says(/Turned away .*"version" changed from "1" to "3"/);
      const cache = join(edited.folder, ".cache/files");
      writeFileSync(join(cache, readdirSync(cache)[0]), "evil");
      edited.free();
      await edited.says(/Turned away .*copy of one was changed/);
      await until(() => workersOf(folder, "trial-ran").has(edited.id));
      good.free();

      await run.ended();
      expect(comparisons(folder)).toMatchObject([[{ pairs: 8, gained: 8, void: 0 }]]);
      expect(events(folder, "stage-started")).toMatchObject([
        { sandbox: "bubblewrap", regime: { version: { value: "1" } } },
      ]);
      expect(workersOf(folder, "trial-ran")).toEqual(new Set([good.id, edited.id]));
      expect(events(folder, "trial-ran").map(({ attempt }) => attempt)).toEqual(Array(16).fill(1));
      expect(events(folder, "regime-broken").map(({ what }) => what.slice(0, 18))).toEqual(
        [moving, edited].map(({ id }) => `On worker ${id}`),
      );
      expect(allText(folder)).not.toContain(env.TOKEN);
    },
  );

  test("a broken worker voids nothing, a pair's own fault voids it, and a retried pair is not split", async () => {
    // The new arm can't be set up on a broken worker, and no worker can grade its case 3.
    const baseline = { ...here, setup: '[ ! -e here/broken ] || [ "$V" = old ]' };
    const outcomes = { ok: { when: { ask: "cat answer" } } };
    const script = `${held}; case $V$n in new3) echo perhaps;; new*) echo yes;; *) echo no;; esac > answer`;
    const folder = await registered(protocol(script, { baseline, outcomes }), {
      "cases.csv": numbered(12),
      "here/version": "1",
    });
    const { url } = await server();
    setWorkers(folder, url);
    const [good, broken] = await Promise.all([
      worker(url, { files: hold }),
      worker(url, { files: { "here/broken": "" } }),
    ]);

    const run = runner(folder);
    await until(() => events(folder, "trial-faulted").length >= 5);
    good.free();
    await run.ended();
    await broken.says("A trial that works on other workers fails on it: `setup` ended with");
    expect(comparisons(folder)).toMatchObject([[{ gained: 11, lost: 0, void: 1 }]]);
    expect(events(folder, "trial-voided")).toMatchObject([{ case: "3", arm: "new" }]);
    expect(workersOf(folder, "trial-ran")).toEqual(new Set([good.id, broken.id]));
    expect(splitPairs(folder)).toEqual([]);
    await json(folder, ["verify"]);
  });

  test("a worker on which an arm always crashes does not decide the study, and a real crash still counts", async () => {
    const script = `[ -e here/lacks-$V ] && { echo no library >&2; exit 1; }; ${held}; [ $V$n = new5 ] && exit 1; echo yes`;
    const folder = await registered(protocol(script, { baseline: here }), { "here/version": "1" });
    const { url } = await server();
    setWorkers(folder, url);
    const [good, lacking] = await Promise.all([
      worker(url, { files: hold }),
      worker(url, { files: { ...hold, "here/lacks-new": "" } }),
    ]);

    const run = runner(folder);
    await until(good.isHeld);
    await until(lacking.isHeld);
    lacking.free();
    good.free();
    await run.ended();
    await lacking.says(/No trial of "new" completes on it.*no library/);
    expect(comparisons(folder)).toMatchObject([[{ pairs: 8, gained: 0, lost: 1 }]]);
    expect(workersOf(folder, "trial-ran")).toEqual(new Set([good.id]));
  });
});
