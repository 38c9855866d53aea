import { readFileSync, statSync } from "node:fs";
import { basename, dirname, parse, resolve } from "node:path";
import { InputError } from "../common/errors.ts";
import { listed, oneLine, quoted } from "../common/text.ts";
import { refuseDoubtfulOrder } from "./order.ts";
import { baselineKeys } from "./read/columns.ts";
import { add, type Cases, type ResultArm, type ResultSet, repeatsOf } from "./read/run.ts";

interface Lineup {
  baseline: ResultArm;
  others: ResultArm[];
}

/** Names the arms of all the runs, and finds the baseline among them. */
export function lineUp(runs: readonly ResultSet[], cases: Cases, asked: string | undefined): Lineup {
  refuseSameRun(runs);
  const arms = namedArms(runs, cases);
  const names = arms.map(({ name }) => name);
  if (arms.length < 2) {
    throw new InputError({
      code: "one-arm",
      at: { file: runs[0]?.file ?? "" },
      message: `There is only one arm, ${listed(names)}, and so nothing to compare.`,
      hint: [
        "Name the other arm's file too, or the column that holds the arm with --arm.",
        ...(runs[0]?.notes ?? []),
      ].join(" "),
    });
  }
  const spelt = new Map(names.map((name) => [plainly(name), name]));
  const twin = names.find((name) => spelt.get(plainly(name)) !== name);
  if (twin !== undefined) {
    const message = `The arms ${listed([twin, spelt.get(plainly(twin)) ?? ""])} look like one name, typed in two ways.`;
    throw new InputError({ code: "unclear-arms", message, hint: "Spell an arm one way, or name the two apart." });
  }

  const usual = arms.filter(({ name }) => baselineKeys({}).includes(name.toLowerCase()));
  const byOrder = runs.every((run) => run.arms.length === 1) && runs.length === arms.length;
  const candidates = asked !== undefined ? called(arms, asked) : byOrder ? arms.slice(0, 1) : usual;
  const [baseline] = candidates;
  if (!baseline || candidates.length > 1) {
    const problem = asked === undefined ? "Nothing says which arm is the baseline" : `No one arm is ${quoted(asked)}`;
    const message = `${problem}; the arms are ${listed(names, 20)}.`;
    throw new InputError({ code: "unclear-baseline", message, hint: "Name one of them with --baseline." });
  }
  if (asked === undefined && byOrder) refuseDoubtfulOrder(arms);
  return { baseline, others: arms.filter((arm) => arm !== baseline) };
}

function plainly(name: string): string {
  return name.normalize("NFKC").trim().toLowerCase().replace(/\.$/, "");
}

function called(arms: readonly ResultArm[], asked: string): ResultArm[] {
  const tests = [
    ({ name }: ResultArm) => plainly(name) === plainly(asked),
    ({ column }: ResultArm) => column === asked,
    ({ file }: ResultArm) => resolve(file) === resolve(asked) || parse(file).name === asked,
  ];
  return tests.map((test) => arms.filter(test)).find((found) => found.length > 0) ?? [];
}

function refuseSameRun(runs: readonly ResultSet[]): void {
  const files = runs.map((run) => ({ run, stat: statSync(run.file, { bigint: true }) }));
  for (const [at, { run, stat }] of files.entries()) {
    for (const { run: before, stat: other } of files.slice(0, at)) {
      if ((stat.ino === other.ino && stat.dev === other.dev) || (run.id !== undefined && run.id === before.id)) {
        const message = `This is the same run as ${before.file}.`;
        throw new InputError({ code: "same-run", at: { file: run.file }, message, hint: "Name each run once." });
      }
    }
  }
}

/** Whether two files hold the same bytes. Two runs may well write the same table, so this is no proof of a copy. */
export function identicalFiles(one: string, other: string): boolean {
  const [first, second] = [statSync(one), statSync(other)];
  const mayBe = one !== other && first.isFile() && second.isFile() && first.size === second.size;
  return mayBe && readFileSync(one).equals(readFileSync(other));
}

function namedArms(runs: readonly ResultSet[], cases: Cases): ResultArm[] {
  const all = runs.flatMap(({ arms }) => arms);
  const distinct = new Set(all.map(({ name }) => name));
  if (runs.every(({ named }) => named) && (distinct.size > 1 || runs.length === 1)) return merged(all, cases);

  const places = placeNames(runs);
  if (all.length === runs.length) {
    const traits = [...new Set(runs.flatMap((run) => Object.keys(run.traits)))];
    const choices = [
      runs.map((run) => (run.named ? (run.arms[0]?.name ?? "") : "")),
      ...traits.map((trait) => runs.map((run) => oneLine(run.traits[trait] ?? "", 60))),
    ];
    const names = choices.find(tellsApart) ?? places;
    return all.map((arm, at) => ({ ...arm, name: names[at] ?? arm.name }));
  }
  const plain = tellsApart(all.map(({ name }) => name));
  return runs.flatMap(({ arms }, at) =>
    arms.map((arm) => ({ ...arm, name: plain ? arm.name : [places[at], arm.name].filter(Boolean).join(":") })),
  );
}

function tellsApart(names: readonly string[]): boolean {
  return names.every(Boolean) && new Set(names.map(plainly)).size === names.length;
}

function placeNames(runs: readonly ResultSet[]): string[] {
  const ways = [
    (path: string): string => (statSync(path).isDirectory() ? basename(path) : parse(path).name),
    (path: string): string => basename(dirname(path)),
    basename,
  ];
  const names = ways.map((way) => runs.map(({ file }) => way(resolve(file))));
  return names.find(tellsApart) ?? runs.map(({ file }) => file);
}

/** One arm's rows may be spread over several tables. */
function merged(parts: readonly ResultArm[], cases: Cases): ResultArm[] {
  const arms = new Map<string, ResultArm>();
  for (const part of parts) {
    const arm = arms.get(part.name);
    if (!arm) {
      arms.set(part.name, part);
      continue;
    }
    if (part.suspects) arm.suspects = new Map([...(arm.suspects ?? []), ...part.suspects]);
    for (const [number, last] of part.trials.entries()) {
      const known = repeatsOf(arm.trials[number]);
      for (const trial of repeatsOf(last)) {
        if (known.some(({ repeat }) => repeat === undefined || trial.repeat === undefined || repeat === trial.repeat)) {
          throw new InputError({
            code: "repeated-trial",
            at: { file: part.file, line: trial.line },
            message: `Arm ${quoted(arm.name)} has case ${quoted(cases.ids[number] ?? "")} in an earlier file too.`,
            hint: 'If these are repeats, number them in a "repeat" column; if they are two arms, name them apart.',
          });
        }
        add(arm, number, { ...trial });
      }
    }
  }
  return [...arms.values()];
}
