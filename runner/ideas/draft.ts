import { existsSync } from "node:fs";
import { relative } from "node:path";
import { actions, type Edit, type Idea, type IdeaStep, stepsOf } from "../../archive/ideas/idea.ts";
import { ranked } from "../../archive/ideas/rank.ts";
import { InputError } from "../../common/errors.ts";
import { objectOf, stringOf } from "../../input/json.ts";
import { studyFolder } from "../../lab/lab.ts";
import { type Mode, readModes } from "../../mining/failures/modes.ts";
import { lineOf, named } from "../../models/answer-fields.ts";
import { readerOf } from "../../protocols/freeze/freeze.ts";
import { armNamed } from "../../protocols/lookup.ts";
import { reuseText } from "../../reports/findings/tries.ts";
import { harmText } from "../../reports/handoffs/needs.ts";
import type { Unusable } from "../../studies/gates/events.ts";
import { objectionText } from "../../studies/gates/review.ts";
import { register } from "../../studies/register.ts";
import { type CheckedDraft, checkDraft } from "../check/check.ts";
import { review } from "../study/gates/review.ts";
import type { TickTaskContext } from "../tick/task.ts";
import { discardDraft, unexpectedChanges, writeDraft } from "./compose.ts";
import { askDrafter, type Drafter, paid, withDrafter, withheld } from "./drafter.ts";
import { followStudy } from "./follow.ts";
import { growIdeas } from "./grow.ts";
import { checkNovelty, inArchive, inProduct } from "./novelty.ts";
import { edited, marksOf } from "./parts.ts";
import { ideaContext, modeContext, productContext } from "./prompt-context.ts";
import { armName, overBudget, probeFailures, type Template } from "./template.ts";

const maxRepairs = 2;

const task = `You turn an "idea" for an AI agent into one edit of one of its "parts". An experiment will compare the agent \
with and without it. Make the smallest edit that carries out the idea, and nothing else. If "sent_back" lists earlier \
edits, fix what was wrong with them.

"part": the name of the part. Its present text or value is its "now".
"action": one of these.
  "add" appends "new" to a text.
  "replace" puts "new" in the place of "old", a passage that is in the text exactly once. It also sets a variable or a \
model to "new", which must be among the part's "values" if it has any.
  "remove" deletes the passage "old", or the whole part if "old" is "".
  "decline" says that no edit of these parts carries out the idea. Say why in "new".
"old" and "new": exact text, or "" where the action does not use it.`;

/** Takes the top idea as far as it goes, and says where that is. Each step is logged, so a later call goes on. */
export function draftTop(context: TickTaskContext): Promise<string> {
  return withDrafter(context, async (drafter) => {
    const { lab, settings, now, archive, signal } = drafter;
    const modes = readModes(lab, settings, now);
    // A round that was cut short is finished first, or a kill would decide which idea is on top.
    const left = modes.filter(({ id }) => archive.growing.includes(id));
    await growIdeas(drafter, left);
    const order = ranked(archive.ideas.values(), modes);
    // One that is half drafted has been paid for.
    const { idea } = order.find((each) => stepsOf(each.idea, "drafted").length > 0) ?? order[0] ?? {};
    if (!idea) return "The template is sound, and no idea is open.";
    const mode = modes.find(({ id }) => id === idea.mode);
    await checkNovelty(drafter, idea);
    while (idea.state === "open") {
      signal.throwIfAborted();
      if (existsSync(studyFolder(lab, idea.id))) followStudy(archive, idea.id);
      else await takeStep(drafter, idea, mode);
    }
    const file = stepsOf(idea, "held").at(-1)?.file;
    if (idea.state === "held") return `Holding ${idea.id}. Read ${file}, and approve it with \`lab register ${file}\`.`;
    if (idea.reason === null) return `Registered ${idea.id}.`;
    return `${idea.state === "parked" ? "Parked" : "Turned away"} ${idea.id}. ${idea.reason}`;
  });
}

async function takeStep(drafter: Drafter, idea: Idea, mode: Mode | undefined): Promise<void> {
  const { archive } = drafter;
  const last = idea.history.findLast(({ type }) => type !== "passed");
  if (last?.type === "drafted") {
    const template = idea.removal && last.edit.action === "remove" ? drafter.removalTemplate : drafter.template;
    const refusal = await submit(drafter, template, idea, last.edit);
    if (!refusal) return;
    discardDraft(template, idea);
    return archive.record(idea, refusal);
  }
  const sentBack = stepsOf(idea, "sent-back");
  if (sentBack.length <= maxRepairs) return archive.record(idea, await askForEdit(drafter, idea, mode));
  const reason = `No draft passed in ${sentBack.length} tries. The last: ${sentBack.at(-1)?.reason}`;
  archive.record(idea, { type: "parked", reason });
}

async function askForEdit(drafter: Drafter, idea: Idea, mode: Mode | undefined): Promise<IdeaStep> {
  const { template, redact } = drafter;
  if (redact(idea.change) === withheld) {
    return {
      type: "parked",
      reason: "It quotes a held-out case, which the drafter may not see. Add it in other words.",
    };
  }
  const all = template.parts.map(({ part }) => part);
  const parts = idea.part && all.includes(idea.part) ? [idea.part] : all;
  const sentBack = idea.history.flatMap((step, at) => {
    if (step.type !== "sent-back") return [];
    const before = idea.history[at - 1];
    return { edit: before?.type === "drafted" ? before.edit : undefined, because: redact(step.reason) };
  });
  const failure = mode && modeContext(drafter, mode);
  const words = { type: "string" } as const;
  const answer = await askDrafter(
    drafter,
    {
      topic: `draft:${idea.id}:${idea.history.length}`,
      task,
      fields: {
        part: { ...words, enum: parts },
        action: { ...words, enum: [...actions.filter((action) => action !== "add" || !idea.removal), "decline"] },
        old: words,
        new: words,
      },
      sections: [
        { name: "idea", share: 1, value: ideaContext(drafter, idea) },
        { name: "sent_back", share: 1, value: sentBack },
        ...(failure ? [failure] : []),
        ...productContext(drafter),
      ],
    },
    (json): IdeaStep | Unusable => {
      const given = objectOf(json);
      const [part, action] = [named(given.part, parts), actions.find((each) => each === given.action)];
      if (given.action === "decline") {
        return { type: "parked", reason: `The drafter found no edit for it: ${JSON.stringify(lineOf(given.new))}` };
      }
      if (!part || !action) return { unusable: `It was not an edit of ${parts.join(" or ")}.` };
      return { type: "drafted", edit: { part, action, old: stringOf(given.old), new: stringOf(given.new) } };
    },
  );
  return "unusable" in answer ? sendBack(`The drafter's answer was of no use. ${answer.unusable}`) : answer;
}

function sendBack(reason: string): IdeaStep {
  return { type: "sent-back", reason };
}

/** Checks an edit, has it reviewed, and registers or holds it. Gives the step that refuses it, if one does. */
async function submit(drafter: Drafter, template: Template, idea: Idea, edit: Edit): Promise<IdeaStep | undefined> {
  const { lab, archive, drafting, say } = drafter;
  const part = template.parts.find((each) => each.part === edit.part);
  if (!part) return sendBack(`A draft may not change ${edit.part}.`);
  const known = inProduct(drafter, part, edit);
  if (known) return { type: "turned-away", reason: known };
  const result = edited(part, edit);
  if ("refusal" in result) return sendBack(result.refusal);
  if (idea.removal && edit.action !== "remove" && !part.values) return sendBack('A removal needs the action "remove".');

  const change = { edit, value: result.value, removal: idea.removal || edit.action === "remove" };
  const checked = await checkDraft(lab, await writeDraft(template, idea, change), say).catch((error: unknown) => {
    if (error instanceof InputError) return error;
    throw error;
  });
  // A check's own words may quote a case.
  if (checked instanceof InputError)
    return sendBack(`\`lab check\` refused it, with the code ${checked.problem.code}.`);
  const { draft, frozen } = checked;
  const others = unexpectedChanges(template, checked, change);
  if (others.length > 0) {
    discardDraft(template, idea);
    const message = `A draft would differ from its template in ${[...new Set(others)].join(", ")}.`;
    const hint = "Keep the template out of the folders that it freezes, and its stages' `with` off `may_change`.";
    throw new InputError({ code: "bad-template", at: { file: template.draft.file }, message, hint });
  }
  const marks = marksOf(armNamed(frozen.protocol, armName), readerOf(checked.frozen));
  const twin = inArchive(drafter, idea, edit, marks);
  if (twin) return { type: "turned-away", reason: twin };
  const { reuses, harms } = checked.freshness;
  const [obstacle] = [...(harms.length > 0 ? [harmText(harms)] : []), ...reuses.map(reuseText)];
  if (obstacle) return { type: "parked", reason: `No pass could be handed off: ${obstacle}.` };
  if (probeFailures(checked)) return sendBack("With it, the sandbox fails the parity check or a regime guard.");
  if (overBudget(checked)) return sendBack("With it, the study would cost more than its budget.");

  if (stepsOf(idea, "passed").at(-1)?.protocol !== frozen.hash) {
    const objection = await objectionTo(drafter, idea, checked);
    if (objection) return sendBack(objection);
    archive.record(idea, { type: "passed", protocol: frozen.hash, template: template.frozen.hash, marks });
  }
  if (drafting.hold) archive.record(idea, { type: "held", file: relative(lab, draft.file) });
  else await register(lab, draft, frozen);
  return undefined;
}

/** An answer of no use objects to nothing: the registered study is reviewed again, and does not run without one. */
async function objectionTo(drafter: Drafter, idea: Idea, checked: CheckedDraft): Promise<string | undefined> {
  const { lab, settings, signal } = drafter;
  if (!settings.roles.reviewer) return undefined;
  const reviewing = {
    lab,
    settings,
    signal,
    protocol: checked.frozen.protocol,
    read: readerOf(checked.frozen),
    hidesCases: true,
  };
  const topic = `review:${idea.id}:${idea.history.length}`;
  const answer = await paid(drafter, topic, async () => (await review(reviewing)).result);
  const blocking = "unusable" in answer ? [] : answer.objections.filter(({ blocks }) => blocks);
  return blocking.length > 0 ? `The reviewer objected. ${blocking.map(objectionText).join(" ")}` : undefined;
}
