import { expect, test } from "vitest";
import { armsNamed, report } from "../../studies/designs/designs.ts";
import { events, json, numbered, protocol, registered } from "../../study.ts";
import {
  comparisons,
  copyOf,
  held,
  here,
  locally,
  network,
  runner,
  server,
  setWorkers,
  splitPairs,
  until,
  withServer,
  worker,
} from "./fleet.ts";

withServer("with workers in network namespaces of their own", () => {
  test("workers, the runner and the server are killed and a worker is cut off, and the comparisons are a local run's", async () => {
    const script = `${held}; [ "$(wc -c < large)" = 1100000 ] || exit 9; [ $(( (LAB_SEED + n) % 5 )) -lt "$(cat $V)" ] && echo yes || echo no`;
    const files = { "cases.csv": numbered(14), "here/version": "1", old: "1", new: "4", large: "x".repeat(1_100_000) };
    const folder = await registered(protocol(script, { baseline: { ...here, files: ["old", "new", "large"] } }), files);
    const local = await locally(folder);
    const { hub, machine } = network();
    const redis = await server(hub);
    setWorkers(folder, redis.url);
    const enlist = async () => {
      const own = machine();
      return Object.assign(await worker(redis.url, { ...own, files: { "here/hold": "" } }), own);
    };
    const [a, b, c] = await Promise.all([enlist(), enlist(), enlist()]);
    const runs = (by) => events(folder, "trial-ran").filter(({ worker }) => !by || worker === by.id);

    let run = runner(folder, hub);
    for (const each of [a, b, c]) await until(each.isHeld);
    await a.stop();
    await run.says(new RegExp(`Worker ${a.id} .* has gone silent`));

    // The others are held, so their trials are in flight through the server's death, and end while it is down.
    await redis.process.stop();
    b.free();
    await b.says("Still trying to reach");
    b.hold();
    await redis.start();
    await until(() => runs(b).length >= 4);

    // A worker stops a dead runner's trials, or it would have no room for the next one's.
    const old = new Set();
    await until(() => c.waiting().reduce((seen, pid) => seen.add(pid), old).size === 2);
    await run.stop();
    run = runner(folder, hub);
    await until(() => c.waiting().filter((pid) => !old.has(pid)).length === 2);
    b.free();
    await until(() => runs().length === 24);

    // It finishes the last two blocks while it is cut off, and delivers them when another worker has them.
    b.hold();
    c.link("down");
    c.free();
    await run.says(new RegExp(`Worker ${c.id} .* has gone silent`));
    await until(b.isHeld);
    c.hold();
    c.link("up");
    await c.says(/Still trying to reach(?![\s\S]*Still trying)[\s\S]*is waiting for trials/);
    c.free();
    await b.stop();

    await run.ended();
    expect(local).toMatchObject([[{ pairs: 14, gained: expect.toSatisfy((n) => n > 0 && n < 14) }]]);
    expect(comparisons(folder)).toEqual(local);
    expect(runs().map(({ attempt }) => attempt)).toEqual(Array(28).fill(1));
    expect(runs(c)).toHaveLength(4);
    expect(splitPairs(folder)).toEqual([]);
    expect(events(folder, "trial-faulted")).toEqual([]);
    await json(folder, ["verify"]);
  });
});

withServer("a screen on workers", () => {
  test("goes from batch to batch through the runner's death, and ranks as a local run does", async () => {
    const draft = protocol(
      "case $V in b) k=6;; c) k=9;; *) k=2;; esac; [ $((n % 10)) -lt $k ] && echo yes || echo no",
      {
        arms: armsNamed("a", "b", "c"),
        stages: [{ role: "screen", cases: "screen.csv", screen: { trials: 200, keep: 1 } }, { cases: "cases.csv" }],
      },
    );
    const folder = await registered(draft, { "screen.csv": numbered(10, undefined, 101) });
    const local = copyOf(folder);
    await json(local, ["run", "s"]);
    const { url } = await server();
    setWorkers(folder, url);
    await Promise.all([worker(url), worker(url)]);
    const killed = runner(folder);
    await until(() => events(folder, "trial-ran").length > 30);
    await killed.stop();
    await runner(folder).ended();

    const ranking = (lab) => events(lab, "stage-decided")[0].ranking;
    expect(ranking(folder)).toEqual(ranking(local));
    expect(comparisons(folder)).toEqual(comparisons(local));
    expect(events(folder, "trial-ran").filter(({ stage }) => stage === "screen")).toHaveLength(200);
    expect((await json(folder, ["findings", "s"])).stages[0].conditions.workers).toBe(2);
    expect(report(folder)).toContain("Trials ran on 2 workers");
    expect((await json(local, ["findings", "s"])).stages[0].conditions.workers).toBeUndefined();
  });
});
