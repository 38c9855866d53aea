import { join, posix, resolve } from "node:path";
import type { Archive } from "../../archive/ideas/archive.ts";
import { stepsOf } from "../../archive/ideas/idea.ts";
import { InputError } from "../../common/errors.ts";
import { settingsFile } from "../../lab/lab.ts";
import type { Drafting } from "../../lab/settings/drafting.ts";
import type { ReadContent } from "../../lab/storage/digest.ts";
import { Draft } from "../../protocols/draft/draft.ts";
import { Freezer } from "../../protocols/freeze/files.ts";
import { readerOf } from "../../protocols/freeze/freeze.ts";
import { readPrompt } from "../../protocols/freeze/subject.ts";
import { armNamed, isEvidence } from "../../protocols/lookup.ts";
import { allMeasures, gradersOf } from "../../protocols/measures.ts";
import { baseline, currentMethod, type Manifest, type Protocol } from "../../protocols/protocol.ts";
import { termsOf } from "../../protocols/rule.ts";
import { maxComparisons } from "../../studies/record/try.ts";
import { type CheckedDraft, checkDraft } from "../check/check.ts";
import { estimateCost } from "../check/estimate.ts";
import { type Part, split, valueIn } from "./parts.ts";

/** The name of a draft's one arm. */
export const armName = "change";

/** The user's protocol, frozen with a stand-in for the arm, and found fit to draft from. */
export interface Template extends CheckedDraft {
  parts: Part[];
  read: ReadContent;
}

const maxCharacters = 60_000;
/** A study that can see no smaller gain than this would call nearly every idea inconclusive. */
const minUseful = 0.5;
const prose = /\.(md|mdc|txt|rst)$/i;
/** Variables that choose what code runs, or where it connects to. */
const powerful =
  /^(LD_|DYLD_|NODE_(OPTIONS|PATH|EXTRA)|PYTHON|PERL|RUBY|BASH|GIT_|XDG_|SSL_|NPM_CONFIG_|LAB_)|^(PATH|HOME|TMPDIR|ENV|IFS|SHELL(OPTS)?|PS4|CLASSPATH)$|JAVA.*_OPTIONS$|_(PROXY|URL|BASE|HOST|ENDPOINT|DIR)$/i;

/** Throws what the user must fix. No model is asked, and no trial runs. */
export async function openTemplate(
  archive: Archive,
  drafting: Drafting,
  file: string,
  say: (line: string) => void,
): Promise<Template> {
  const draft = new Draft(resolve(archive.lab, file));
  const { run, agent, prompt } = draft.value.baseline;
  const text = readPrompt(new Freezer(draft, archive.lab, currentMethod), prompt ?? "{{input}}", [baseline, "prompt"]);
  draft.value.arms = { [armName]: run || agent ? { env: { LAB_STAND_IN: "1" } } : { prompt: `${text}.` } };
  const checked = await checkDraft(archive.lab, draft, say);
  const read = readerOf(checked.frozen);
  const parts = Object.entries(drafting.may_change).map(([part, given]) => partOf(checked, drafting, part, given));
  checkFitness(checked, archive);
  return { ...checked, parts, read };
}

function partOf(checked: CheckedDraft, drafting: Drafting, part: string, given: string | string[]): Part {
  const { lab, settings, frozen } = checked;
  const refuse = (why: string, hint = "Take it out of `drafting.may_change`."): never => {
    const message = `A draft can't change ${part}: ${why}.`;
    throw new InputError({ code: "bad-part", at: { file: join(lab, settingsFile) }, message, hint });
  };
  const listThem = `List the values that it may have: \`${part}: [A, B]\`.`;
  const { subject } = armNamed(frozen.protocol, baseline);
  const [key, name] = split(part);
  const values = Array.isArray(given) ? given : undefined;
  const now = valueIn(subject, part, readerOf(checked.frozen));

  if (key === "model") {
    if (now === null) refuse("the baseline has no such model");
    if (!values) refuse("a model is chosen from a list", listThem);
    const unknown = values?.find((alias) => !Object.hasOwn(settings.models, alias));
    if (unknown) refuse(`there is no model "${unknown}"`, "Add it under `models`.");
  } else if (["prompt", "system"].includes(key) !== (subject.prompt !== undefined)) {
    refuse(`the baseline is a ${subject.prompt === undefined ? "command" : "prompt"}`);
  } else if (key === "env") {
    if (subject.secrets.includes(name)) refuse("it is a secret");
    if (!values && powerful.test(name)) refuse("it decides what code runs, or where it connects to", listThem);
  } else if (key === "files") {
    if (name.split("/").some((step) => ["", ".", "..", ".git"].includes(step))) {
      refuse(
        "it is not a plain path inside the trial's folder",
        "Write it as the subject sees it: `files.docs/NOTES.md`.",
      );
    }
    if (Object.keys(subject.mounts).some((mount) => `${name}/`.startsWith(`${mount}/`))) refuse("it is in a mount");
    if (
      now === null &&
      Object.values(frozen.protocol.workspaces)
        .flat()
        .some(({ path }) => path === name)
    ) {
      refuse(
        "the cases' workspaces bring it, and an arm would replace it whole",
        "List it under the baseline's `files`.",
      );
    }
    const user = graderUsing(frozen.protocol, name, readerOf(checked.frozen));
    if (user) {
      const hint = `Give the grader its own copy, by listing ${name} under its \`files\`.`;
      refuse(`${user} names it, so a draft could change how it is graded`, hint);
    }
  }
  if (now === undefined) return refuse("it is a folder, a link or not UTF-8 text");
  if ((now?.length ?? 0) > maxCharacters) refuse(`it is over ${maxCharacters} characters long`);
  if (!values && !drafting.hold) {
    const hint = "Set `drafting.hold: true`, so that a person reads each draft.";
    if (subject.network) refuse("the network is open, and a transcript could steer what the drafter writes", hint);
    // No command names conftest.py or package.json, and a test suite still runs them.
    if (key === "files" && !prose.test(name) && allMeasures(frozen.protocol).flatMap(gradersOf).length > 0) {
      refuse("it may be code, and a grader runs in the same folder", hint);
    }
  }
  return { part, ...(values ? { values } : { about: String(given) }), now };
}

/** What names this file among a grader's command, its files, and the subject's files that those name in turn. */
function graderUsing(protocol: Protocol, path: string, read: ReadContent): string | undefined {
  const names = (text: string, file: string): boolean => {
    const { base, name, ext } = posix.parse(file);
    // Code is imported without its ending.
    const word = /^\.(py|[cm]?[jt]s|rb)$/.test(ext) ? name : base;
    return new RegExp(`(?<![\\w-])${word.replace(/\W/g, "\\$&")}(?![\\w-])`).test(text);
  };
  const textsOf = (files: Manifest): { of: string; text: string }[] =>
    files.flatMap((entry) => ({
      of: `the grader's ${entry.path}`,
      text: "digest" in entry ? read(entry.digest).toString() : entry.link,
    }));
  for (const { command, files } of allMeasures(protocol).flatMap(gradersOf)) {
    const isOwn = (file: string): boolean => files.some((entry) => entry.path === file);
    if (isOwn(path)) continue;
    let unseen = armNamed(protocol, baseline).subject.files.filter((entry) => !isOwn(entry.path));
    const used = [{ of: "a grader's command", text: command }, ...textsOf(files)];
    for (const { of, text } of used) {
      if (names(text, path)) return of;
      const reached = unseen.filter((entry) => names(text, entry.path));
      unseen = unseen.filter((entry) => !reached.includes(entry));
      used.push(...textsOf(reached));
    }
  }
  return undefined;
}

function checkFitness(checked: CheckedDraft, archive: Archive): void {
  const { draft, frozen, stages, sandbox } = checked;
  if (sandbox === "process") {
    const hint = "Install bubblewrap, or give the baseline an `image`. `lab doctor` says what works.";
    throw draft.error(["baseline"], "no-container", "A draft never runs outside a container, and there is none.", hint);
  }
  const differences = probeFailures(checked);
  if (differences) throw draft.error([], "parity-failed", differences, "No study of this template could start.");
  if (!stages.some(({ role }) => role === "test")) {
    throw draft.error(["stages"], "stage-order", "The template has no test stage.", "Add one: it gives the verdict.");
  }
  for (const [index, stage] of stages.entries()) {
    for (const { outcome, power, text } of isEvidence(stage) ? stage.rules : []) {
      if (!power || !termsOf(power.rule).compares) continue;
      const asked = Math.max(0, Number(termsOf(power.rule).bar));
      if ((power.detectable_effect ?? 2) <= Math.max(minUseful, asked + 0.2)) continue;
      const message = `Stage "${stage.id}" is too small to judge ideas on "${outcome}": ${text}.`;
      throw draft.error(["stages", index], "underpowered", message, "Add cases. `lab power` says how many.");
    }
  }
  const worn = checked.freshness.reuses.find(({ why }) => why === "worn-out");
  if (worn) {
    // The message has no count in it, since one that changed would be told again.
    const message = `Held-out cases of stage "${worn.stage}" are worn out: they have served ${maxComparisons} comparisons, so no draft could be replicated.`;
    const at = ["stages", stages.findIndex(({ id }) => id === worn.stage), "cases"];
    throw draft.error(
      at,
      "cases-worn-out",
      message,
      "Give that stage fresh cases. The old ones still serve in a test.",
    );
  }
  if (overBudget(checked)) {
    const message = "The study's estimated cost is over its budget.";
    throw draft.error(["budget"], "over-budget", message, "Raise it, or use fewer cases.");
  }
  for (const idea of archive.ideas.values()) {
    const flaw = stepsOf(idea, "decided").at(-1)?.flaw;
    if (!flaw || stepsOf(idea, "passed").at(-1)?.template !== frozen.hash) continue;
    const message = `The study "${idea.id}" was inconclusive (${flaw}), and any other of this template would be too.`;
    throw draft.error(
      ["baseline"],
      flaw,
      message,
      `Read \`lab findings ${idea.id}\`, and fix the baseline or the cases.`,
    );
  }
}

/** Why its stages could not start. */
export function probeFailures({ parity, parityLines, broken }: CheckedDraft): string {
  return [...(parity?.ok === false ? parityLines : []), ...broken.map((text) => `The regime guard ${text}`)].join("\n");
}

/** Only a prompt's cost is known beforehand: a command's estimate is its cost at the limits. */
export function overBudget({ frozen: { protocol }, settings }: CheckedDraft): boolean {
  if (protocol.budget === undefined || armNamed(protocol, baseline).subject.prompt === undefined) return false;
  return (estimateCost(protocol, settings) ?? 0) > protocol.budget;
}
