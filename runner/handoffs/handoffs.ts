import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { noteConsidered, settingsDigest, type Withheld } from "../../archive/handoffs/considered.ts";
import { findHandoff, type Handoff, handoffPath, handoffs, recordHandoff } from "../../archive/handoffs/handoffs.ts";
import { editedFiles } from "../../archive/handoffs/verify.ts";
import { Refusal } from "../../common/errors.ts";
import { listText } from "../../common/text.ts";
import type { Lab } from "../../lab/lab.ts";
import type { Requirement } from "../../lab/settings/outbound.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import { type Digest, digestOf } from "../../lab/storage/digest.ts";
import { replaceFile, syncFolder } from "../../lab/storage/store.ts";
import { armNamed, baseline, candidates } from "../../protocols/protocol.ts";
import { secretsFor } from "../../protocols/secrets.ts";
import { type Findings, findingsOf } from "../../reports/findings/findings.ts";
import { findingsText } from "../../reports/findings/text.ts";
import { changeOf } from "../../reports/handoffs/change.ts";
import { lacksOf, requiredOf, waivedBy } from "../../reports/handoffs/needs.ts";
import { markedWithdrawn, type Task, taskText } from "../../reports/handoffs/task.ts";
import { type Leak, LeakGuard, leakLines } from "../../secrets/leaks/guard.ts";
import type { Study } from "../../studies/study.ts";
import { holds } from "../../studies/verdicts/combine.ts";
import { verdicts } from "../../studies/verdicts/comparison.ts";
import { inspect } from "../../studies/verify/integrity.ts";

/** A study with all that a hand-off is judged on. */
export interface Candidate {
  study: Study;
  findings: Findings;
  required: Requirement[];
  /** Under the protocol in force. */
  waived: Requirement[];
}

interface Outcome {
  /** A line for each task that was opened, revised or withdrawn. */
  done: string[];
  withheld: Withheld[];
  leaks: Leak[];
}

export function loadCandidate(lab: Lab, settings: Settings, id: string): Candidate {
  let registered: Requirement[] | undefined;
  const waivers: { protocol: string; what: string }[] = [];
  const { study, problems } = inspect(lab, id, (event) => {
    if (event.type === "registered") registered = event.require;
    if (event.type === "waived") waivers.push(event);
  });
  if (problems[0]) throw new Refusal(problems[0]);
  const waived = waivers.flatMap(({ protocol, what }) => (protocol === study.hash ? waivedBy(what) : []));
  return { study, findings: findingsOf(study), required: requiredOf(registered, settings.require), waived };
}

export function passedArms({ verdict, arms }: Findings): string[] {
  return holds(verdict) ? arms.filter((each) => holds(each.verdict)).map(({ arm }) => arm) : [];
}

/** An arm carries the changes of those that it builds on. */
function failedBase(candidate: Candidate, arm: string): string | undefined {
  const { study, findings } = candidate;
  const { against } = armNamed(study.protocol, arm);
  if (against === null || against === baseline) return undefined;
  return passedArms(findings).includes(against) ? failedBase(candidate, against) : against;
}

/** The task that an arm has earned, or why it has none. `held` is the one that it has: that keeps its own terms. */
function taskFor(candidate: Candidate, id: string, arm: string, held?: Handoff): Task | Withheld {
  const { study, findings } = candidate;
  const { protocol, files, record: recordHandoff } = study;
  const verdict = findings.arms.find((each) => each.arm === arm)?.verdict ?? null;
  if (!holds(verdict) || !recordHandoff.head) throw new Error(`"${arm}" did not pass`);
  const base = failedBase(candidate, arm);
  if (base) {
    const message = `"${arm}" passed, but it builds on "${base}", which did not.`;
    return { arm, code: "base-failed", message, hint: "Test its change against the baseline, in a new study." };
  }
  const lacks = lacksOf(study, findings, arm);
  const required = held?.required ?? candidate.required;
  const waived = required.filter((name) => lacks[name]);
  const unmet = waived.filter((name) => !candidate.waived.includes(name) && !held?.waived.includes(name));
  if (unmet.length > 0) {
    const message = `"${arm}" passed, but a hand-off of this study requires ${listText(unmet)}, and ${listText(unmet.map((name) => lacks[name] ?? ""))}.`;
    const hint = `Run a study that has it, or waive it, as a deviation: \`lab handoff open ${study.id} --waive ${unmet.join(",")} --reason TEXT\`.`;
    return { arm, code: "unmet", message, hint };
  }
  const change = changeOf(armNamed(protocol, baseline).subject, armNamed(protocol, arm).subject, (digest) =>
    files.read(digest, "A frozen file"),
  );
  const name = findings.title ?? study.id;
  const basis = {
    study: study.id,
    arm,
    title: `${name}${candidates(protocol).length > 1 ? ` (${arm})` : ""}`.replace(/\s+/g, " ").trim(),
    verdict,
    protocol: study.hash,
    head: recordHandoff.head,
    change: digestOf(JSON.stringify([change.diff.toString("latin1"), change.whole, change.settings])),
    required,
    waived,
  };
  return { id, basis, protocol, findings, change, lacks };
}

/** The task's files are durable before its log names them. Nothing is written if one holds a leak. */
async function write(lab: Lab, guard: LeakGuard, task: Task, type: "opened" | "revised"): Promise<Leak[]> {
  const { id, basis, change, findings } = task;
  const text = taskText(task);
  const files = [
    ["change.diff", change.diff],
    ["task.md", text],
    ["findings.md", findingsText(findings)],
  ] as const;
  const leaks = files.flatMap(([name, content]) => {
    const [written, where] = [content.toString(), `handoffs/${id}/${name}`];
    const found = guard.leaks(written, where);
    // Markdown's escapes, as in `www\.`, hide a leak from the guard but not from a reader.
    return found.length > 0 || !name.endsWith(".md")
      ? found
      : guard.leaks(written.replace(/\\([^\sA-Za-z\d])/g, "$1"), where);
  });
  if (leaks.length > 0) return leaks;
  const folder = dirname(handoffPath(lab, id, "task.md"));
  mkdirSync(folder, { recursive: true });
  for (const [name, content] of files) {
    if (content.length > 0) await replaceFile(handoffPath(lab, id, name), content);
    else rmSync(handoffPath(lab, id, name), { force: true });
  }
  await syncFolder(folder);
  const beside = files.filter(([name]) => name !== "task.md").map(([name, content]) => [name, digestOf(content)]);
  recordHandoff(lab, id, () => [{ type, ...basis, task: digestOf(text), files: Object.fromEntries(beside) }]);
  return [];
}

async function withdraw(lab: Lab, guard: LeakGuard, { id, files }: Handoff, reason: string): Promise<void> {
  const mark = async (name: "task.md" | "findings.md"): Promise<Digest> => {
    const file = handoffPath(lab, id, name);
    const safe = guard.redact(reason, `handoffs/${id}/${name}`);
    const text = markedWithdrawn(existsSync(file) ? readFileSync(file, "utf8") : "", safe);
    await replaceFile(file, text);
    return digestOf(text);
  };
  const digests = { task: await mark("task.md"), files: { ...files, "findings.md": await mark("findings.md") } };
  await syncFolder(dirname(handoffPath(lab, id, "task.md")));
  recordHandoff(lab, id, () => [{ type: "withdrawn", reason, ...digests }]);
}

/** The task as it now reads, or why it no longer stands. */
function reconsider(candidate: Candidate, held: Handoff): Task | string {
  const { findings } = candidate;
  const { id, arm, verdict } = held;
  if (!passedArms(findings).includes(arm)) {
    const own = findings.arms.find((each) => each.arm === arm)?.verdict ?? null;
    const fellItself = holds(findings.verdict) || (own !== null && !holds(own));
    const now = fellItself ? own : findings.verdict;
    return `The study was amended, and the verdict on "${arm}" fell from ${verdict} to ${now ?? "none"}.`;
  }
  const task = taskFor(candidate, id, arm, held);
  if ("code" in task) return `The study was amended. ${task.message}`;
  if (verdicts.indexOf(task.basis.verdict) < verdicts.indexOf(verdict))
    return `The study was amended, and the verdict on "${arm}" fell from ${verdict} to ${task.basis.verdict}.`;
  return task.basis.change === held.change ? task : "The study was amended, and now tests another change.";
}

/**
 * Brings an ended study's tasks into line with its record. A task that was withdrawn opens again only if `reopens`.
 * The caller holds the lease on hand-offs.
 */
export async function consider(candidate: Candidate, settings: Settings, reopens: boolean): Promise<Outcome> {
  const { study, findings } = candidate;
  const { lab, protocol } = study;
  const guard = new LeakGuard(settings, secretsFor(protocol).secrets);
  const outcome: Outcome = { done: [], withheld: [], leaks: [] };
  const own = (): Handoff[] => handoffs(lab).filter((each) => each.study === study.id);
  const put = async (task: Task, type: "opened" | "revised"): Promise<void> => {
    const withdrawal = lastWithdrawal(own().filter(({ arm }) => arm === task.basis.arm));
    const leaks = await write(lab, guard, { ...task, withdrawal }, type);
    if (leaks.length === 0) return void outcome.done.push(`The hand-off "${task.id}" is ${type}.`);
    outcome.leaks.push(...leaks);
    const places = leakLines(
      leaks.map(({ text: _, ...leak }) => leak),
      3,
    );
    outcome.withheld.push({
      arm: task.basis.arm,
      code: "leak",
      message: `The leak guard stopped the ${type === "opened" ? "" : "revision of the "}hand-off "${task.id}": ${places.join("; ")}.`,
      hint: `\`lab handoff open ${study.id}\` shows what it found.`,
    });
  };

  for (const held of own().filter(({ status }) => status !== "withdrawn")) {
    if (held.head === study.record.head && editedFiles(lab, held).length === 0) continue;
    const task = reconsider(candidate, held);
    if (typeof task !== "string") await put(task, "revised");
    else {
      await withdraw(lab, guard, held, task);
      outcome.done.push(`The hand-off "${held.id}" is withdrawn. ${task}`);
    }
  }
  for (const arm of passedArms(findings)) {
    const earlier = own().findLast((each) => each.arm === arm);
    if (earlier && earlier.status !== "withdrawn") continue;
    // A task that shipped keeps its release and its field check, and the next one needs its own.
    const task = taskFor(candidate, earlier && !earlier.shipped ? earlier.id : freeId(study, arm), arm);
    if ("code" in task) outcome.withheld.push(task);
    else if (!earlier || reopens) await put(task, "opened");
    else {
      const hint = `\`lab handoff open ${study.id}\` opens it again, as it now stands.`;
      outcome.withheld.push({ arm, code: "withdrawn", message: `"${arm}" passes, but its task was withdrawn.`, hint });
    }
  }
  const { head } = study.record;
  const { withheld } = outcome;
  if (head)
    noteConsidered(lab, { type: "considered", study: study.id, head, settings: settingsDigest(settings), withheld });
  return outcome;
}

function lastWithdrawal(tasks: readonly Handoff[]): string | undefined {
  const reasons = tasks.flatMap(({ history, status, shipped }) => {
    const release = shipped && status === "withdrawn" ? ` It had shipped in ${shipped.release}.` : "";
    return history.flatMap((event) => (event.type === "withdrawn" ? `${event.reason}${release}` : []));
  });
  return reasons.at(-1);
}

/** No id of a study or an arm holds a `+`, so no two tasks can share a name. */
function freeId({ lab, id, protocol }: Study, arm: string): string {
  const first = candidates(protocol).length > 1 || findHandoff(lab, id) ? `${id}+${arm}` : id;
  let free = first;
  for (let number = 2; findHandoff(lab, free); number++) free = `${first}+${number}`;
  return free;
}
