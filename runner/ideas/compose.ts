import { chmodSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { isMap, parseDocument, stringify } from "yaml";
import type { Edit, Idea } from "../../archive/ideas/idea.ts";
import { messageOf } from "../../common/errors.ts";
import { replaceFile } from "../../lab/storage/store.ts";
import { type Draft, listOf } from "../../protocols/draft/draft.ts";
import { changesBetween } from "../../protocols/freeze/changes.ts";
import { readerOf } from "../../protocols/freeze/freeze.ts";
import { armIn, armNamed, statedActive } from "../../protocols/lookup.ts";
import { baseline, type Protocol } from "../../protocols/protocol.ts";
import { editText } from "../../reports/ideas.ts";
import type { CheckedDraft } from "../check/check.ts";
import { split, valueIn } from "./parts.ts";
import { armName, type Template } from "./template.ts";

interface Change {
  edit: Edit;
  value: string | null;
  removal: boolean;
}

/** The draft lies beside its template, so that the same paths name the same files. */
function placesOf({ lab, draft }: Template, { id }: Idea): { file: string; swapped: string } {
  return { file: join(draft.folder, `${id}.yaml`), swapped: join(lab, "archive", "drafts", `${id}.txt`) };
}

/** Writes the template with one arm, and gives the file. A model's words are only ever quoted values in it. */
export async function writeDraft(template: Template, idea: Idea, { edit, value, removal }: Change): Promise<string> {
  const { draft, frozen } = template;
  const { file, swapped } = placesOf(template, idea);
  const [key, name] = split(edit.part);
  let written = value;
  if (key === "files" && value !== null) {
    const old = armNamed(frozen.protocol, baseline).subject.files.find(({ path }) => path === name);
    mkdirSync(dirname(swapped), { recursive: true });
    await replaceFile(swapped, value);
    if (old && "executable" in old && old.executable) chmodSync(swapped, 0o755);
    written = relative(draft.folder, swapped);
  }
  const own = {
    id: idea.id,
    title: idea.title,
    hypothesis: [idea.change, idea.prediction].filter(Boolean).join(" Prediction: "),
    follows: idea.follows ?? draft.value.follows,
    arms: { [armName]: { [key]: name ? { [name]: written } : written, removal: removal || undefined } },
    contained: true,
    limitations: [
      ...listOf(draft.value.limitations),
      `A model drafted the arm, and may have strayed from the idea. What was tested is this edit: ${editText(edit, 200)}.`,
    ],
  };
  const added = stringify(own, { defaultStringType: "QUOTE_DOUBLE", defaultKeyType: "PLAIN", lineWidth: 0 });
  await replaceFile(file, `${added}\n${textWithout(draft, Object.keys(own))}`);
  return file;
}

function textWithout(draft: Draft, keys: readonly string[]): string {
  // The failsafe schema converts nothing, so `007` and `1.10` are written as they were typed.
  const document = parseDocument(draft.text, { schema: "failsafe" });
  for (const key of keys) document.delete(key);
  if (isMap(document.contents)) document.contents.flow = false;
  Object.assign(document.directives, { docStart: null, docEnd: false });
  try {
    return document.toString({ lineWidth: 0, directives: false });
  } catch (error) {
    const hint = "Move the anchor to a key that a draft keeps, such as `baseline`.";
    throw draft.error([], "bad-template", `No draft can be made of this template. ${messageOf(error)}.`, hint);
  }
}

export function discardDraft(template: Template, idea: Idea): void {
  for (const file of Object.values(placesOf(template, idea))) rmSync(file, { force: true });
}

/** All of a protocol that no draft may change. A key that is added later is in it too. */
function fixed(protocol: Protocol): Record<string, unknown> {
  const { id, title, hypothesis, follows, limitations, contained, arms, stages, ...rest } = protocol;
  return {
    ...rest,
    baseline: armNamed(protocol, baseline),
    arms: arms.map((arm) => [arm.name, arm.against, arm.bundle, statedActive(arm)]),
    stages: stages.map((stage) => ({ ...stage, with: stage.with?.subjects[baseline] })),
  };
}

/** What differs between the two frozen forms, beyond the one change that was meant. */
export function unexpectedChanges(
  template: Template,
  drafted: CheckedDraft,
  { edit: { part }, value }: Change,
): string[] {
  const { protocol } = drafted.frozen;
  const [was, is] = [fixed(template.frozen.protocol), fixed(protocol)];
  const found = Object.keys({ ...was, ...is }).filter((key) => !isDeepStrictEqual(was[key], is[key]));
  if (!protocol.contained) found.push("contained");
  if (found.length > 0) return found;
  return protocol.stages.flatMap((stage) => {
    const [base, arm] = [armIn(protocol, stage, baseline).subject, armIn(protocol, stage, armName).subject];
    const others = changesBetween(base, arm, Object.values(protocol.workspaces)).filter(({ name }) => name !== part);
    return [
      ...others.map(({ name }) => name),
      ...(valueIn(arm, part, readerOf(drafted.frozen)) === value ? [] : [part]),
    ];
  });
}
