import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readSettings } from "../../dist/lab/settings/settings.js";
import { Draft } from "../../dist/protocols/draft/draft.js";
import { freeze } from "../../dist/protocols/freeze/freeze.js";
import { pinsFor } from "../../dist/runner/check/pins.js";
import { advance } from "../../dist/runner/study/advance.js";
import { noteUse } from "../../dist/studies/ledger/uses.js";
import { register } from "../../dist/studies/register.js";
import { Study } from "../../dist/studies/study.js";
import { bare, draft, heading, lab, median, numbers, row, sized, study, subjects, timed, write } from "./common.mjs";

const settings = {
  notify: { command: "cat >>notices.txt" },
  tracker: { command: "cat >/dev/null; echo filed" },
  require: [],
};
const quiet = { jobs: 1, signal: new AbortController().signal, say() {}, progress() {} };

/** The first event of each type in a real study's record, without what the log adds. */
function realEvents(cwd) {
  const lines = readFileSync(join(cwd, "studies/bench/record.jsonl"), "utf8").trim().split("\n");
  const events = lines.map((line) => JSON.parse(line)).reverse();
  return Object.fromEntries(events.map(({ format, at, by, protocol, prev, hash, ...event }) => [event.type, event]));
}

/** Registers a study, writes its trials without running them, and has the runner decide it. */
async function addStudy(cwd, id, trials, helps, real) {
  write(cwd, draft(trials, subjects.same, id));
  const text = new Draft(join(cwd, "p.yaml"));
  await register(cwd, text, await freeze(text, cwd, readSettings(cwd), pinsFor(cwd, quiet.say)));
  const added = new Study(cwd, id);
  const outputs = ["no\n", "ok\n"].map((output) => added.outputs.put(output));
  await added.outputs.settle();
  const events = added.protocol.stages[0].cases.flatMap((item, at) =>
    ["baseline", "other"].flatMap((arm) => {
      const ok = helps && arm === "other" ? 1 : at % 2;
      return [
        { ...real["trial-ran"], case: item.id, arm, output: outputs[ok] },
        { ...real["trial-graded"], case: item.id, arm, values: { ok } },
      ];
    }),
  );
  added.append(() => [real["stage-started"], ...events, { ...real["regime-held"], through: trials }]);
  noteUse(added);
  const { verdict } = await advance(cwd, id, quiet);
  if ((verdict === "helps") !== helps) throw new Error(`${id} ended ${verdict}`);
}

/** What daily commands cost in a lab of finished studies, with an archive of ideas, notices and hand-offs. */
export async function bigLab({ runs, studies, trials }) {
  const { cwd } = study(10);
  const real = realEvents(cwd);
  write(cwd, { "lab.yaml": JSON.stringify(settings) });
  lab(cwd, ["ideas", "add", "Read a file before editing it", "--prediction", "Fewer edits fail"]);
  const size = sized(trials / studies);
  for (const at of numbers(studies, 1)) {
    await addStudy(cwd, `study-${at}`, size, at % 4 === 0, real);
    if (at % 20 === 0) console.error(`${at} of ${studies} studies are written.`);
  }

  heading(`A lab of ${studies} finished studies and ${studies * size} trials`, "", "ms", "MB");
  const show = (name, results) =>
    row(name, ...["ms", "megabytes"].map((key) => median(results.map((result) => result[key])).toFixed(0)));
  const often = (command) => numbers(runs).map(command);
  const status = () => lab(cwd, ["status", "--json"]);
  const idleTick = () => {
    const result = lab(cwd, ["tick", "--json"]);
    const { studies, chores } = JSON.parse(result.stdout);
    if (studies.length + chores.length > 0) throw new Error(`the tick was not idle: ${result.stdout}`);
    return result;
  };
  show("the first tick, which follows up, hands off and tells of all", [lab(cwd, ["tick"])]);
  show(
    "`node -e 0`",
    often(() => timed([process.execPath, "-e", "0"], { env: bare })),
  );
  show("`lab status`", often(status));
  show("an idle `lab tick`", often(idleTick));

  const before = JSON.stringify(JSON.parse(status().stdout).studies);
  const uncached = (command) => () => {
    rmSync(join(cwd, ".cache"), { recursive: true, force: true });
    return command();
  };
  const afresh = often(uncached(status));
  if (JSON.stringify(JSON.parse(afresh[0].stdout).studies) !== before) throw new Error("the cache changed the status");
  show("`lab status`, with `.cache` deleted", afresh);
  show("an idle `lab tick`, with `.cache` deleted", often(uncached(idleTick)));

  write(cwd, draft(10, subjects.same, "one-more"));
  show("`lab register`, one more study of 10 trials", [lab(cwd, ["register", "p.yaml"])]);
  show("the tick that runs and ends it", [lab(cwd, ["tick"])]);
  idleTick();
}
