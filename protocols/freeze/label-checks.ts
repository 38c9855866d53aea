import { InputError } from "../../common/errors.ts";
import { suggest } from "../../input/validate.ts";
import type { KeyPath } from "../../input/yaml.ts";
import type { Draft } from "../draft/draft.ts";
import { itemsOf, labelOf, labelsIn, selects } from "../labels.ts";
import { gradersOf, partsOf } from "../measures.ts";
import type { Arm, Case, Measure, Outcome, Test } from "../protocol.ts";
import { armPath } from "./arms.ts";
import type { ReadStage } from "./stages.ts";

const maxSubgroups = 100;

function templatesOf(part: Test | Measure): (string | undefined)[] {
  const match = "match" in part ? part.match : "input" in part ? part.input : undefined;
  return [
    match?.equals,
    match?.contains,
    match?.matches,
    "equals" in part ? part.equals : undefined,
    "name" in part ? part.name : undefined,
    "grader" in part ? part.grader.command : undefined,
    "judge" in part ? part.judge.rubric : undefined,
    "relevant" in part ? part.relevant : undefined,
  ];
}

function labelsOf(measure: Measure | undefined): string[] {
  return (measure ? partsOf(measure) : []).flatMap(templatesOf).flatMap((template) => labelsIn(template ?? ""));
}

/** Two values that differ only in letter case, Unicode form or a full stop. */
function twoSpellings(values: readonly string[]): [string, string] | undefined {
  const seen = new Map<string, string>();
  for (const value of new Set(values)) {
    const plain = value.normalize("NFKC").toLowerCase().replace(/\.$/, "");
    const other = seen.get(plain);
    if (other) return [other, value];
    seen.set(plain, value);
  }
  return undefined;
}

/** Refuses a protocol and cases that don't fit: a missing or empty label would be graded as a failure, or as a pass. */
export function checkLabels(draft: Draft, read: ReadStage, outcomes: readonly Outcome[], arms: readonly Arm[]): void {
  const { stage, source, at } = read;
  const columns = [...new Set(["id", "input", ...Object.keys(stage.cases[0]?.labels ?? {})])];
  const inCase = (item: Case, code: string, message: string, hint: string): InputError =>
    new InputError({ code, at: source.places.get(item), message: `Case "${item.id}" ${message}`, hint });
  const need = (label: string, cases: readonly Case[], user: string, here: KeyPath): void => {
    if (!columns.includes(label) && label !== "workspace") {
      const message = `The cases of stage "${stage.id}" have no column "${label}", which ${user} names.`;
      throw draft.error(here, "unknown-column", message, suggest(label, columns));
    }
    const empty = cases.find((item) => !labelOf(item, label));
    if (empty)
      throw inCase(empty, "empty-label", `has no "${label}", which ${user} needs.`, "Fill it in, or remove the row.");
    const unset = cases.find((item) => labelOf(item, label) === "null");
    if (unset) {
      const message = `Case "${unset.id}" has null as its "${label}", which is taken as the word "null".`;
      draft.warn(here, "null-label", message, "If the label is missing, fill it in or remove the case.");
    }
  };

  const hasInput = stage.cases.some(({ input }) => input.trim());
  const blank = stage.cases.find(({ input, workspace }) => !input.trim() && !(workspace && hasInput));
  if (blank) {
    const which = hasInput
      ? `Case "${blank.id}" of stage "${stage.id}" has an empty`
      : `No case of stage "${stage.id}" has an`;
    draft.warn([...at, "cases"], "empty-input", `${which} input.`, 'A subject reads only the column "input".');
  }

  for (const outcome of outcomes) {
    const here = ["outcomes", outcome.name];
    const user = `the outcome "${outcome.name}"`;
    const isDecided = stage.decide.some((rule) => rule.outcome === outcome.name);
    const isDecidedElsewhere = draft.value.stages.some(({ decide }) => decide && Object.hasOwn(decide, outcome.name));
    const selected = stage.cases.filter((item) => selects(outcome, item));
    if (selected.length === 0 && !isDecided && isDecidedElsewhere) continue;
    for (const [label, values] of Object.entries(outcome.where)) {
      need(label, [], `the \`where\` of ${user}`, [...here, "where"]);
      const lower = values.map((value) => value.toLowerCase());
      const near = stage.cases.find((item) => {
        const value = labelOf(item, label) ?? "";
        return !values.includes(value) && lower.includes(value.toLowerCase());
      });
      if (near) {
        const message = `has "${labelOf(near, label)}" as its ${label}, and ${user} selects "${values.join('", "')}".`;
        throw inCase(near, "letter-case", message, "Spell them alike, or list both spellings in `where`.");
      }
    }
    for (const [label, values] of selected.length > 0 ? Object.entries(outcome.where) : []) {
      const found = [...new Set(stage.cases.map((item) => labelOf(item, label) ?? ""))];
      for (const value of values.filter((each) => !found.includes(each))) {
        const message = `No case of stage "${stage.id}" has "${value}" as its ${label}, which ${user} selects.`;
        draft.warn([...here, "where"], "no-cases", message, suggest(value, found.slice(0, 50)));
      }
    }
    if (selected.length === 0) {
      const found = Object.keys(outcome.where).map((label) => {
        const values = [...new Set(stage.cases.map((item) => labelOf(item, label)))];
        return `The column "${label}" has: ${values.slice(0, 10).join(", ")}.`;
      });
      const message = `The \`where\` of ${user} selects no case of stage "${stage.id}".`;
      throw draft.error([...here, "where"], "no-cases", message, found.join(" "));
    }
    for (const measure of [outcome.value, outcome.per]) {
      for (const label of labelsOf(measure)) need(label, selected, user, here);
      for (const template of (measure ? partsOf(measure) : []).flatMap(templatesOf)) {
        const [typed, name = ""] = /(?<![{$])\{(\w+)\}(?!\})/.exec(template ?? "") ?? [];
        if (!columns.includes(name.toLowerCase())) continue;
        draft.warn(here, "not-a-label", `In ${user}, ${typed} is not filled in.`, `For the label, write {{${name}}}.`);
      }
      for (const label of labelsOf(measure).filter((each) => !["id", "input"].includes(each))) {
        const [one, other] = twoSpellings(selected.map((item) => labelOf(item, label) ?? "")) ?? [];
        const message = `The column "${label}" has both "${one}" and "${other}", which are different answers.`;
        if (one) draft.warn(here, "two-spellings", message, "If they are one answer, spell them alike.");
      }
      const [label] = measure && "relevant" in measure ? labelsIn(measure.relevant) : [];
      const none = label && selected.find((item) => !itemsOf(labelOf(item, label) ?? "")?.length);
      if (none)
        throw inCase(
          none,
          "empty-label",
          `lists nothing in "${label}".`,
          'A ranking needs relevant items, as a;b or ["a", "b"].',
        );
      if (stage.sequence && measure && gradersOf(measure).some(({ files }) => files.length > 0)) {
        const message = `The grader of ${user} has files, which the subject would see in a sequence's next case.`;
        throw draft.error(here, "answers-visible", message, "Test the output, or write the grader as one command.");
      }
    }
  }

  for (const { name, active, subject } of arms) {
    for (const label of labelsOf(active && { kind: "tests", tests: active }))
      need(label, stage.cases, "`active`", ["active"]);
    const inPrompt = labelsIn(subject.prompt ?? "").filter((label) => label !== "input");
    const inCommands = [...subject.run, subject.setup ?? "", ...Object.values(subject.env)].flatMap(labelsIn);
    const shown = [...inPrompt, ...inCommands].find((label) => columns.includes(label));
    if (shown) {
      const hint = "A subject gets only the input: a command on standard input, and a prompt at {{input}}.";
      throw draft.error(armPath(name), "label-in-subject", `{{${shown}}} is not filled in for "${name}".`, hint);
    }
  }

  for (const key of ["cluster", "sequence"] as const) {
    if (stage[key]) need(stage[key], stage.cases, `\`${key}\``, [...at, key]);
  }
  for (const label of stage.subgroups) {
    need(label, [], "`subgroups`", [...at, "subgroups"]);
    if (new Set(stage.cases.map((item) => labelOf(item, label))).size <= maxSubgroups) continue;
    const message = `The column "${label}" has more than ${maxSubgroups} values.`;
    throw draft.error(
      [...at, "subgroups"],
      "too-large",
      message,
      "Name a column that sorts the cases into a few classes.",
    );
  }
  const firsts = new Map<string | undefined, Case>();
  for (const item of stage.sequence ? stage.cases : []) {
    const value = labelOf(item, stage.sequence ?? "");
    const first = firsts.get(value) ?? item;
    firsts.set(value, first);
    const splits = stage.cluster && labelOf(first, stage.cluster) !== labelOf(item, stage.cluster);
    if (splits || (item.workspace && item.workspace !== first.workspace)) {
      const message = `has another ${splits ? stage.cluster : "workspace"} than the first case of its sequence.`;
      throw inCase(item, "split-sequence", message, "A sequence has one folder, and lies within one cluster.");
    }
  }
}
