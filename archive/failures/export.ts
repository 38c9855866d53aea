import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../workspace/errors.ts";
import { readRows } from "../../workspace/input/rows.ts";
import { readText } from "../../workspace/input/text.ts";
import { isWithin, ownFiles } from "../../workspace/lab.ts";
import { replaceFile } from "../../workspace/storage/store.ts";
import { sideOf } from "./conversations.ts";
import type { Failures } from "./failures.ts";
import type { Mask } from "./mask.ts";
import type { Mode } from "./modes.ts";
import { inputsAt, type Moment, momentsIn } from "./moments.ts";

const sides = ["test", "held-out"] as const;

type Row = Record<string, string | null>;

export interface Exported {
  /** What each file holds now. `file` is null for a side with no cases. */
  sides: {
    side: string;
    file: string | null;
    added: number;
    positives: number;
    controls: number;
    conversations: number;
  }[];
  /** Failures whose transcript is gone, or has nothing before them. */
  lost: number;
  /** Failures whose input is that of another case. */
  repeated: number;
  /** Positives that were added with no control. */
  unmatched: number;
}

/** The moments of the mode's conversations, each once. A file that has become a link is not followed. */
function momentsOf(mode: Mode, failures: Failures): Map<string, Moment> {
  const names = new Set(mode.failures.flatMap(({ conversation }) => [...(failures.files.get(conversation) ?? [])]));
  const moments = new Map<string, Moment>();
  for (const name of names) {
    const path = resolve(failures.lab, name);
    if (!existsSync(path) || realpathSync(path) !== path) continue;
    for (const moment of momentsIn(path, failures)) if (!moments.has(moment.id)) moments.set(moment.id, moment);
  }
  return moments;
}

/** Gives each positive the nearest moment of its sort: in its conversation, or failing that on its side. */
function match(positives: readonly Moment[], spare: readonly Moment[]): Map<Moment, Moment> {
  const controls = new Map<Moment, Moment>();
  const used = new Set<Moment>();
  for (const groupOf of [(conversation: string): string => conversation, sideOf]) {
    const keyOf = ({ conversation, sort }: Moment): string => `${groupOf(conversation)} ${sort}`;
    const pools = new Map<string, Set<Moment>>(positives.map((positive) => [keyOf(positive), new Set()]));
    for (const moment of spare) if (!used.has(moment)) pools.get(keyOf(moment))?.add(moment);
    for (const positive of positives.filter((one) => !controls.has(one))) {
      const pool = pools.get(keyOf(positive)) ?? new Set();
      const distance = ({ upTo }: Moment): number => Math.abs(upTo - positive.upTo);
      let nearest: Moment | undefined;
      for (const moment of pool) if (!nearest || distance(moment) < distance(nearest)) nearest = moment;
      if (!nearest) continue;
      pool.delete(nearest);
      used.add(nearest);
      controls.set(positive, nearest);
    }
  }
  return controls;
}

function inputsOf(moments: readonly Moment[], { lab }: Failures, mask: Mask): (moment: Moment) => string {
  const wanted = new Map<string, Set<number>>();
  for (const { file, upTo } of moments) wanted.set(file, (wanted.get(file) ?? new Set<number>()).add(upTo));
  const inputs = new Map([...wanted].map(([file, numbers]) => [file, inputsAt(resolve(lab, file), numbers, mask)]));
  return ({ file, upTo }) => inputs.get(file)?.get(upTo) ?? "";
}

/** Adds a mode's cases to the folder's two files. The rows that are there stay, since transcripts get deleted. */
export async function exportCases(mode: Mode, failures: Failures, folder: string, mask: Mask): Promise<Exported> {
  if (ownFiles.some((name) => isWithin(folder, join(failures.lab, name)))) {
    const hint = "Name a folder of your own, such as protocols/cases.";
    throw new InputError({ code: "usage", at: { file: folder }, message: "This folder is lab's own.", hint });
  }
  const files = sides.map((side) => {
    const file = join(folder, `${side}.jsonl`);
    const rows: Row[] = existsSync(file) ? readRows(file, ["input"]).map(({ cells }) => Object.fromEntries(cells)) : [];
    return { side, file, rows, added: [] as Row[] };
  });
  const before = files.flatMap(({ rows }) => rows);
  const ids = new Set(before.map(({ id }) => id));
  const taken = new Set(before.map(({ input }) => input));

  const moments = momentsOf(mode, failures);
  const wanted = mode.failures.filter(({ id }) => !ids.has(id)).reverse();
  const found = wanted.flatMap(({ id, conversation }) => {
    const moment = moments.get(id);
    return moment ? [{ ...moment, conversation }] : [];
  });
  // Stages may share no input, and a copy of one is no further evidence.
  const positiveInput = inputsOf(found, failures, mask);
  const usable = found.filter((moment) => positiveInput(moment) !== "");
  const positives = usable.filter((moment) => !taken.has(positiveInput(moment)) && taken.add(positiveInput(moment)));
  const controls = match(
    positives,
    [...moments.values()].filter(({ id, failed }) => !failed && !ids.has(id)),
  );
  const controlInput = inputsOf([...controls.values()], failures, mask);

  const add = ({ id, failed, conversation, file, line }: Moment, input: string): void => {
    const kind = failed ? "positive" : "control";
    const labelled = mode.modelLabelled ? "model-labelled" : "detected";
    const row = { id, input, kind, cluster: conversation, mode: mode.id, labelled, source: `${file}:${line}` };
    files.find(({ side }) => side === sideOf(conversation))?.added.push(row);
  };
  let unmatched = 0;
  for (const positive of positives) {
    add(positive, positiveInput(positive));
    const control = controls.get(positive);
    const input = control ? controlInput(control) : "";
    if (control && input && !taken.has(input)) add(control, input);
    else unmatched++;
    taken.add(input);
  }
  for (const { file, rows, added } of files.filter(({ added }) => added.length > 0)) {
    mkdirSync(folder, { recursive: true });
    const kept = rows.length > 0 ? [readText(file, 500).trimEnd()] : [];
    // In the order of their ids, which tells nothing.
    const lines = added.map((row) => JSON.stringify(row)).sort();
    await replaceFile(file, `${[...kept, ...lines].join("\n")}\n`);
  }
  return {
    sides: files.map(({ side, file, rows, added }) => {
      const all = [...rows, ...added];
      return {
        side,
        file: all.length > 0 ? file : null,
        added: added.length,
        positives: all.filter(({ kind }) => kind === "positive").length,
        controls: all.filter(({ kind }) => kind === "control").length,
        conversations: new Set(all.map(({ cluster }) => cluster)).size,
      };
    }),
    lost: wanted.length - usable.length,
    repeated: usable.length - positives.length,
    unmatched,
  };
}
