// The real runner against a simulated disk, clock, sandbox and provider. After `npm run build`:
//   node test/runner/faults/simulation/run.mjs --schedules 1000    every write in turn, then drawn schedules
//   node test/runner/faults/simulation/run.mjs --seed 417          one schedule again, with its story
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { clock, installClock } from "./clock.mjs";
import { installDisk } from "./disk.mjs";
import { copyProduct } from "./product.mjs";
import { standIns } from "./stand-ins.mjs";
import { faultKinds, scheduleOf, World } from "./world.mjs";

const { values: options } = parseArgs({
  options: {
    schedules: { type: "string", default: "1000" },
    every: { type: "string", default: "1" },
    seed: { type: "string" },
    // A disk that ignores syncs must lose trials: it shows that the checks can fail.
    "lying-disk": { type: "boolean" },
  },
});

const { folder, lab, product } = copyProduct(standIns);
const { seeded } = await product("stats/random");
const { labErrorOf } = await product("common/errors");
const { readSettings } = await product("lab/settings/settings");
const { readSpending } = await product("models/spending");
const { Draft } = await product("protocols/draft/draft");
const { freeze } = await product("protocols/freeze/freeze");
const { isRegistered, register } = await product("studies/register");
const { Study } = await product("studies/study");
const { verify } = await product("studies/verify/verify");
const { handoffs, taskOf } = await product("archive/handoffs/handoffs");
const { pinsFor } = await product("runner/check/pins");
const { tick } = await product("runner/tick/tick");

const model = (name) => ({ api: "openai", url: "http://provider.invalid/v1", name, price: { input: 1e6, output: 0 } });
const settings = JSON.stringify({
  models: { judge: model("judge"), reviewer: model("reviewer"), critic: model("critic") },
  roles: { reviewer: "reviewer", critic: "critic" },
});
const cases = (first) => `input\n${[3, 4, 5, 6, 7, 8, 9].map((number) => first + number).join("\n")}\n`;
writeFileSync(join(folder, "test.csv"), cases(0));
writeFileSync(join(folder, "again.csv"), cases(10));
writeFileSync(
  join(folder, "study.yaml"),
  `id: s
baseline: { run: agent, env: { V: old } }
arms: { new: { env: { V: new } } }
outcomes: { right: { when: { judge: { rubric: Is it right?, model: judge } } } }
stages: [{ id: test, cases: test.csv }, { id: again, role: replication, cases: again.csv }]
`,
);

installClock();
installDisk(() => World.current?.disk);

function newWorld(seed) {
  const world = new World(lab, seeded, seed);
  World.current = world;
  world.preexisting(join(lab, "lab.yaml"), settings);
  return Object.assign(world, { seed, writes: 0, isLying: options["lying-disk"] });
}

newWorld(0);
const draft = new Draft(join(folder, "study.yaml"));
const frozen = await freeze(draft, lab, readSettings(lab), pinsFor(lab));

/** What a user and then a timer do. True once a tick finds nothing to do. */
async function live(world) {
  if (!world.isRegistered && !isRegistered(lab, draft, frozen)) await register(lab, draft, frozen);
  world.isRegistered = true;
  const { studies, chores } = await tick(lab, {
    jobs: 3,
    signal: new AbortController().signal,
    say() {},
    progress() {},
  });
  for (const step of world.death ? [] : [...studies, ...chores]) {
    world.story.push({ [step.chore ?? step.state]: step.did ?? step.verdict ?? step.pause ?? step.problem });
    if (step.problem) expectPassing(step.problem);
    if (step.pause?.code.endsWith("-unusable")) attend(world);
  }
  return studies.length + chores.length === 0;
}

const attended = [];

/** A gate whose three answers were all lost waits for a person, by design. This does what its pause asks. */
function attend(world) {
  const file = world.disk.find(join(lab, "lab.yaml"));
  file.bytes = Buffer.from(settings.replace(/"name":"(reviewer|critic)"/g, '$&,"parameters":{"max_tokens":999}'));
  file.synced = file.bytes;
  attended.push(world.seed);
}

/** A full disk is the only error that any of these faults may lead to. */
function expectPassing({ code, message, hint }) {
  assert.equal(code, "disk-failed", `The runner refused to go on. ${message} ${hint}`);
}

let strayError;
process.on("unhandledRejection", (error) => {
  if (!World.current.death) strayError = error;
});

async function runToRest(world) {
  for (let lives = 0; lives < 12; lives++) {
    let end;
    live(world).then(
      (isIdle) => (end = { isIdle }),
      (error) => (end = { error }),
    );
    assert(await clock.run(() => Boolean(end || world.death), 600_000), "The runner hangs.");
    assert.ifError(strayError);
    if (!world.death && end.error) expectPassing(labErrorOf(end.error).problem);
    if (!world.death && end.isIdle) return;
    if (world.death === "power-cut") world.disk.losePower(world.random);
    for (const [path, bytes] of world.promised) {
      const lines = bytes.subarray(0, bytes.lastIndexOf("\n") + 1);
      assert(world.disk.find(path)?.bytes.subarray(0, lines.length).equals(lines), `${path} lost what was recorded.`);
    }
    world.death = undefined;
    world.leases.clear();
    // Some troubles outlast a restart.
    clock.elapsed += lives < 2 ? 1000 : 60_000;
  }
  assert.fail("The study never ends.");
}

/** Checks the lab that is left, and gives what must be the same under every schedule. */
async function outcomeOf(world) {
  const results = new Set();
  const { state } = new Study(lab, "s", (event) => {
    if (!event.attempt) return;
    const trial = [event.stage, event.case, event.arm].join();
    assert(!results.has(trial), `The trial ${trial} had its result, and then a ${event.type}.`);
    if (event.type === "trial-ran" ? event.stop !== "completed" : event.values && !event.partial) results.add(trial);
  });
  assert.deepEqual((await verify(lab, "s")).problems, []);
  assert(existsSync(join(lab, "studies/s/findings.md")), "The findings are not written.");
  const counted = readSpending(lab).reduce((sum, { tokens }) => sum + tokens, 0);
  assert(Math.max(counted, state.spent.tokens) <= world.calls, "A call was charged twice.");
  return {
    verdict: state.end.verdict,
    trials: results.size,
    comparisons: [...state.stages.values()].map(({ decision }) => decision.comparisons),
    handoffs: handoffs(lab).map((each) => [each.status, each.history.length > 0, taskOf(lab, each).length > 0]),
  };
}

const unbroken = Object.assign(newWorld(0), { isLying: false });
await runToRest(unbroken);
const expected = await outcomeOf(unbroken);
const { writes } = unbroken;
const injected = Object.fromEntries([...faultKinds, "torn-line"].map((kind) => [kind, 0]));
const failures = [];
const records = createHash("sha256");
const drawn = Array.from({ length: Number(options.schedules) }, (_, at) => at * Number(options.every));
const seeds = options.seed ? [Number(options.seed)] : drawn;

for (const seed of seeds) {
  const world = newWorld(seed);
  world.faults = scheduleOf(seed, writes, world.random);
  strayError = undefined;
  try {
    await runToRest(world);
    assert.deepEqual(await outcomeOf(world), expected);
    const record = readFileSync(join(lab, "studies/s/record.jsonl"), "utf8");
    injected["torn-line"] += record.split('"torn-tail"').length - 1;
    records.update(record);
  } catch (error) {
    failures.push({ seed, error: options.seed ? error.stack : error.message.replaceAll(`${lab}/`, "").slice(0, 200) });
  }
  for (const { kind } of world.story) if (kind) injected[kind]++;
}

const { verdict, trials } = expected;
const summary = {
  schedules: seeds.length,
  writes,
  verdict,
  trials,
  injected,
  attended,
  records: records.digest("hex"),
  failures,
};
console.log(JSON.stringify({ story: options.seed && World.current.story, ...summary }, null, 2));
process.exitCode = failures.length > 0 ? 1 : 0;
