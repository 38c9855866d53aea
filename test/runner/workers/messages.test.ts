import fc from "fast-check";
import { expect, test } from "vitest";
import { readSettings } from "../../../lab/settings/settings.ts";
import { digestOf } from "../../../lab/storage/digest.ts";
import { emptySubject } from "../../../protocols/protocol.ts";
import { answererFor } from "../../../runner/workers/dispatch/answers.ts";
import { flawIn } from "../../../runner/workers/dispatch/check-report.ts";
import { differenceFrom, largestGroups } from "../../../runner/workers/dispatch/majority.ts";
import { Peer } from "../../../runner/workers/transport/peer.ts";
import { scratch } from "../../lab.ts";

const turn = () => new Promise(setImmediate);

test("a request is done once and gets its own reply, however messages are lost, repeated and delayed", async () => {
  const move = fc.tuple(fc.constantFrom("ask", "beat", "deliver", "repeat", "lose"), fc.nat());
  const property = fc.asyncProperty(fc.array(move, { maxLength: 40, size: "max" }), async (moves) => {
    const [wire, done, replies] = [[], [], []];
    const runner = new Peer("worker", async (letter) => void wire.push(() => worker.take(letter)), undefined);
    const worker = new Peer(
      "runner",
      async (letter) => void wire.push(() => runner.take(letter)),
      async (_, n) => done.push(n) && `reply ${n}`,
    );
    const beat = () => [runner.hear(worker.open()), worker.hear(runner.open())];
    for (const [kind, pick] of moves) {
      const at = pick % wire.length;
      if (kind === "ask") replies.push(runner.ask(replies.length));
      else if (kind === "beat") beat();
      else if (kind === "repeat") wire[at]?.();
      else if (kind === "lose") wire.splice(at, 1);
      else wire.splice(at, 1)[0]?.();
      await turn();
    }
    while (wire.length + runner.open().awaits.length > 0) {
      beat();
      for (const deliver of wire.splice(0)) deliver();
      await turn();
    }
    expect(await Promise.all(replies)).toEqual(replies.map((_, n) => `reply ${n}`));
    expect(done.toSorted((a, b) => a - b)).toEqual(replies.map((_, n) => n));
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a report counts only if it is the whole answer to its own job", () => {
  const outcome = (name) => ({ name, where: {}, value: { kind: "tests", tests: [] } });
  const protocol = { arms: [{ name: "new", subject: emptySubject }], outcomes: [outcome("ok"), outcome("bad")] };
  const trials = [{ item: { id: "1", labels: {} }, repeat: 1, attempt: 2 }];
  const task = { kind: "block", specs: [{ stage: "main", arm: "new", regime: "r", trials }] };
  const id = { stage: "main", case: "1", repeat: 1, arm: "new", attempt: 2, regime: "r" };
  const ran = { type: "trial-ran", ...id, stop: "completed", seconds: 1, output: digestOf("yes") };
  const graded = { type: "trial-graded", ...id, values: { ok: 1, bad: 0 } };
  const sound = { protocol: "p", events: [ran, graded], contents: [btoa("yes")], sandbox: null, regime: {}, moved: [] };
  const flaw = (change) => flawIn({ ...sound, ...change }, task, { protocol, stage: {} }, "p");

  expect(flaw({})).toBeUndefined();
  expect(flaw({ protocol: "q" })).toMatch("another protocol");
  expect(flaw({ contents: [btoa("no")] })).toMatch("did not come with that hash");
  expect(flaw({ events: [ran] })).toMatch("unfinished");
  expect(flaw({ events: [ran], problem: { code: "budget-spent", message: "" } })).toBeUndefined();
  for (const events of [[ran, graded, ran, graded], [graded], [ran, { ...graded, values: { ok: 1 } }]]) {
    expect(flaw({ events })).toMatch("twice, out of order or with other outcomes");
  }
  for (const other of [{ attempt: 1 }, { regime: "s" }, { case: "2" }, { arm: "old" }, { stage: "b" }, { repeat: 2 }]) {
    expect(flaw({ events: [ran, graded, { ...ran, ...other }] })).toMatch("not asked for");
  }
  for (const other of [{ type: "halted" }, { stop: "fine" }, { at: "2001-01-01" }, { seconds: "1" }]) {
    expect(flaw({ events: [{ ...ran, ...other }, graded] })).toMatch("malformed");
  }
});

test("a stage's conditions are the largest group's, once no worker that is getting ready could change them", () => {
  const offer = (value, sandbox = "bubblewrap") => ({
    sandbox,
    platform: "linux",
    unenforced: [],
    regime: { v: { value } },
  });
  const [usual, old, plain] = [offer("2"), offer("1"), offer("2", "process")];
  expect(largestGroups([old], 2)).toBeUndefined();
  expect(largestGroups([old, usual, usual], 1)).toBeUndefined();
  expect(largestGroups([old, usual, usual], 0)).toEqual([usual]);
  expect(largestGroups([usual, usual], 1)).toEqual([usual]);
  expect(largestGroups([old, usual], 0)).toEqual([old, usual]);
  expect(largestGroups([plain, usual], 0)).toEqual([usual]);
  expect(largestGroups([plain, usual, plain], 0)).toEqual([plain]);
  expect(differenceFrom(usual, plain)).toBe("Its sandbox is process on linux, and the stage's is bubblewrap on linux.");
});

test.each([
  [1, 10, undefined],
  [10, 1, "The study's budget of $1 is spent."],
])(
  "workers that finish a version with a budget of $%d are held to the newest one's $%d",
  async (own, budget, refusal) => {
    const state = { spent: { dollars: 5 }, versions: new Map(), amendments: [] };
    const study = { lab: scratch(), protocol: { id: "s", budget: own }, state };
    const answer = answererFor({ study, budget }, { budget: {} });
    expect(await answer({ id: "worker" }, { kind: "spend", spends: [] })).toEqual({ refusal, left: budget - 5 });
  },
);

test.each([
  ["redis://:hunter2@host", "key-in-file"],
  ["redis://host?password=hunter2", "key-in-file"],
  ["{ url: 'rediss://me:hunter2@host' }", "key-in-file"],
  ["{ url: 'redis://host', password: [hunter2] }", "key-in-file"],
  ["{ url: 'redis://host', password_env: hunter2 }", "key-in-file"],
  ["redis://:hunter2/x@host", "bad-value"],
  ["['redis://:hunter2@host']", "bad-value"],
  ["host:6379", "bad-value"],
  ["{ uri: 'redis://:hunter2@host' }", "unknown-key"],
])("`workers: %s` is refused, and no password is quoted", (value, code) => {
  let problem: object;
  try {
    readSettings(scratch({ "lab.yaml": `# A lab\nworkers: ${value}\n` }));
  } catch (error) {
    problem = error.problem;
  }
  expect(problem).toMatchObject({ code, at: { line: 2 } });
  expect(JSON.stringify(problem)).not.toContain("hunter2");
});
