import { isDeepStrictEqual } from "node:util";
import { keepObjection, keptObjections } from "../../../archive/objections.ts";
import { ApparatusError } from "../../../common/errors.ts";
import { readSettings, type Settings } from "../../../lab/settings/settings.ts";
import type { Digest } from "../../../lab/storage/digest.ts";
import type { FrozenModel } from "../../../models/frozen.ts";
import { isEvidence } from "../../../protocols/lookup.ts";
import { conclude } from "../../../studies/decide.ts";
import { citablePairs } from "../../../studies/gates/critique.ts";
import { protocolDesign, stageDesign } from "../../../studies/gates/design.ts";
import { type GateEvent, gateRoles, type Topic } from "../../../studies/gates/events.ts";
import { isBlocked } from "../../../studies/gates/review.ts";
import { gatesSet, modelFor } from "../../../studies/gates/settings.ts";
import { isExhausted, maxTries, passingArms, reviewStatus, triesAt } from "../../../studies/gates/status.ts";
import { noteUse } from "../../../studies/ledger/uses.ts";
import type { Step } from "../../../studies/next-step.ts";
import type { StudyEvent } from "../../../studies/record/events.ts";
import type { Study } from "../../../studies/study.ts";
import { goOn, Paused } from "../pause.ts";
import type { RunnerSession } from "../session.ts";
import type { Asking, Consultation } from "./consult.ts";

/**
 * Brings into the record what the lab knows and the study does not: a gate that was set up since it was registered,
 * and what a gate has already said against its design. True if there was any, and so the next step may be another.
 */
export async function noteGates({ study, recorder }: RunnerSession, step: Step): Promise<boolean> {
  if (step.kind !== "gate" && step.kind !== "start-stage" && step.kind !== "conclude") return false;
  const { gates, stages } = study.state;
  const isFresh = stages.size === 0;
  const open = gateRoles.filter((role) => gates.models[role].length === 0 && (role === "critic" || isFresh));
  const role = step.kind === "gate" ? step.topic.role : undefined;
  const events = [
    ...gatesSet(readSettings(study.lab), open),
    ...(role === "reviewer" || (isFresh && reviewStatus(study) === "none") ? earlierBlock(study) : []),
    ...(role === "critic" || step.kind === "conclude" ? earlierRefutations(study) : []),
  ];
  if (events.length > 0) await recorder.write(...events);
  return events.length > 0;
}

function earlierBlock({ lab, protocol }: Study): GateEvent[] {
  const blocks = keptObjections(lab).filter((each) => each.type === "blocked");
  const design = blocks.length > 0 && protocolDesign(protocol);
  const found = blocks.find((each) => each.design === design);
  if (!found) return [];
  return [{ type: "reviewed", objections: found.objections, citable: [], model: found.model, from: found.study }];
}

function earlierRefutations(study: Study): GateEvent[] {
  const refutations = keptObjections(study.lab).filter((each) => each.type === "refuted");
  return (refutations.length > 0 ? passingArms(conclude(study)) : []).flatMap((arm) => {
    const designs = study.protocol.stages.filter(isEvidence).map((stage) => stageDesign(study.protocol, stage, arm));
    const found = refutations.find(({ design }) => designs.includes(design));
    if (!found) return [];
    const { reason, trials, model, study: from } = found;
    return [{ type: "critiqued", arm, refutes: true, reason, trials, model, from }];
  });
}

/** Asks the reviewer or the critic once, and records what came of it. */
export async function askGate(session: RunnerSession, topic: Topic): Promise<void> {
  const { study, recorder, signal } = session;
  const { lab, id, protocol } = study;
  const settings = readSettings(lab);
  await recorder.write(...changeOfModel(study, settings, topic));
  const earlier = triesAt(study, topic).map(({ unusable }) => unusable ?? "It was lost when the runner stopped.");
  if (isExhausted(study, topic)) {
    const overrule = topic.arm ? "" : ` To go on unreviewed, \`lab overrule ${id} --reason TEXT\`.`;
    throw new Paused({
      code: `${topic.role}-unusable`,
      message: `The ${topic.role} gave no usable answer in ${maxTries} tries, and is not asked again. The last: ${earlier.at(-1)}`,
      hint: `Give the role another model in lab.yaml, or other \`parameters\`; ${goOn}.${overrule}`,
    });
  }

  session.options.say(`Asking the ${topic.role}${topic.arm ? ` about "${topic.arm}"` : ""}.`);
  await recorder.write({ type: "gate-asked", ...topic });
  const asking = { lab, settings, protocol, signal, study: id, earlier };
  try {
    await recorder.write(...(await (topic.arm ? askCritic(asking, study, topic.arm) : askReviewer(asking, study))));
  } catch (error) {
    const isSilence = error instanceof ApparatusError && error.problem.code !== "disk-failed";
    if (isSilence) await recorder.write({ type: "gate-unanswered", ...topic });
    throw error;
  }
}

/** A role may pass to another model, in the open. It can't be dropped. */
function changeOfModel({ state }: Study, settings: Settings, { role }: Topic): StudyEvent[] {
  const [before, now] = [state.gates.models[role].at(-1), modelFor(settings, role)];
  if (!now) {
    throw new Paused({
      code: `${role}-missing`,
      message: `This study waits for its ${role}, and lab.yaml no longer names one.`,
      hint: `Put \`roles: { ${role}: ${before?.alias} }\` back; ${goOn}.`,
    });
  }
  if (!before || isDeepStrictEqual(before, JSON.parse(JSON.stringify(now)))) return [];
  const text = ({ alias, name, parameters }: FrozenModel): string =>
    `"${alias}" (${name}${Object.keys(parameters).length > 0 ? `, ${JSON.stringify(parameters)}` : ""})`;
  const what = `The ${role} changed from ${text(before)} to ${text(now)}.`;
  return [
    { type: "gate-set", role, model: now },
    { type: "deviation", what, reason: "lab.yaml was edited after the study was bound to it." },
  ];
}

async function askReviewer(asking: Asking, study: Study): Promise<StudyEvent[]> {
  const { review } = await import("./review.ts");
  const { citable, ...consulted } = await review({
    ...asking,
    read: (digest) => study.files.read(digest, "A frozen file"),
  });
  return eventsOf(study, { role: "reviewer" }, consulted, (result, source) => {
    if (isBlocked(result)) {
      const design = protocolDesign(study.protocol);
      keepObjection(study.lab, { type: "blocked", design, study: study.id, model: source.model, ...result });
      noteUse(study, "blocked");
    }
    return { type: "reviewed", citable, ...result, ...source };
  });
}

async function askCritic(asking: Asking, study: Study, arm: string): Promise<StudyEvent[]> {
  const { critique } = await import("./critic.ts");
  return eventsOf(study, { role: "critic", arm }, await critique(asking, study, arm), (result, source) => {
    if (result.refutes) {
      const cited = citablePairs(study, arm).filter(({ id }) => result.trials.includes(id));
      for (const stage of new Set(cited.map(({ stageRun }) => stageRun.stage))) {
        const design = stageDesign(study.protocol, stage, arm);
        keepObjection(study.lab, { type: "refuted", design, study: study.id, model: source.model, ...result });
      }
      noteUse(study, "refuted");
    }
    return { type: "critiqued", arm, ...result, ...source };
  });
}

/** An objection goes into the archive before the record, so that no kill between the two can lose it. */
function eventsOf<T extends object>(
  study: Study,
  topic: Topic,
  { result, packed, spends, model, cut }: Consultation<T>,
  accept: (result: T, source: { model: string; calls: Digest; cut: string[] }) => GateEvent,
): StudyEvent[] {
  const calls = study.outputs.put(packed);
  return [
    ...spends.map((spend) => ({ type: "spent" as const, ...spend })),
    "unusable" in result
      ? { type: "gate-misanswered", ...topic, calls, unusable: result.unusable }
      : accept(result, { model, calls, cut }),
  ];
}
