import { isDeepStrictEqual as same } from "node:util";
import type { FrozenModel } from "../../models/frozen.ts";
import { armIn } from "../../protocols/lookup.ts";
import type { Subject } from "../../protocols/protocol.ts";
import { stopText } from "../../trials/stops.ts";
import type { Pause, RunSummary } from "../record/events.ts";
import { alarming } from "./faults.ts";
import { armsRun, type StageRun } from "./schedule.ts";

/** A stage's trials show that it is not running what its protocol says. */
export interface SetupProblem {
  pause: Pause;
  /** The trials that measured the broken set-up, and are run again: these arms' crashes, or what these aliases answered. */
  discard?: { arms: string[] } | { aliases: string[] };
}

/** `isComplete`: every trial has run, so a pause would save nothing, and only a wrong result is worth one. */
export function setupProblem(stageRun: StageRun, isComplete = false): SetupProblem | undefined {
  return sameModel(stageRun) ?? notFound(stageRun) ?? (isComplete ? undefined : crashesAtOnce(stageRun));
}

/** An arm's first trials all crashed: the user hears of it at once, with the subject's own words. */
export function openingCrash({ state }: StageRun, arm: string, minRuns: number): string | undefined {
  const runs = state.openings.get(arm) ?? [];
  const last = runs.at(-1);
  if (!last || runs.length < minRuns) return undefined;
  return `No trial of "${arm}" has completed yet. The last one: ${stopText(last)}${last.error ? `: ${last.error}` : "."}`;
}

function armsThatOnly(stageRun: StageRun, ended: (run: RunSummary) => boolean): string[] {
  const { protocol, stage, tested, state } = stageRun;
  return armsRun(protocol, stage, tested).filter(
    (arm) => openingCrash(stageRun, arm, alarming) && state.openings.get(arm)?.every(ended),
  );
}

const amendHint = "If a command is misspelt or a file is not in `files`, fix the draft and use `lab amend`.";

/** A command that the shell can't find has tested nothing, so the study pauses for as long as that lasts. */
function notFound(stageRun: StageRun): SetupProblem | undefined {
  const arms = armsThatOnly(stageRun, ({ exit }) => exit === 126 || exit === 127);
  const message = arms[0] && openingCrash(stageRun, arms[0], alarming);
  if (!message) return undefined;
  const hint = `${amendHint} These trials don't count, and the next run tries them again. To count this exit status as a crash, end the command with \`|| exit 1\`.`;
  return { pause: { code: "cannot-run", message, hint }, discard: { arms } };
}

/** These crashes may be real, so they pause a stage once. No pass can rest on them: see `baseline-crashed`. */
function crashesAtOnce(stageRun: StageRun): SetupProblem | undefined {
  const { protocol, stage, tested, state } = stageRun;
  if (state.pausedForCrashes) return undefined;
  const arms = armsThatOnly(stageRun, () => true);
  const isEveryArm = arms.length === armsRun(protocol, stage, tested).length;
  const [arm] = isEveryArm ? arms : armsThatOnly(stageRun, ({ stop }) => stop === "rejected");
  const message = arm && openingCrash(stageRun, arm, alarming);
  if (!message) return undefined;
  const hint = `${amendHint} If the crashes are real, \`lab run\` goes on and counts them.`;
  // To run one arm's failures again would be a second chance for it.
  return { pause: { code: "cannot-run", message, hint }, discard: isEveryArm ? { arms } : undefined };
}

/** A subject's model in one role, and the model that the server says answered for it. */
interface Asked {
  who: string;
  subject: Subject;
  model: FrozenModel;
  answered: string;
}

/** Two models were asked for, by an arm and its reference or by two stages, and one model answered both. */
function sameModel(stageRun: StageRun): SetupProblem | undefined {
  const { protocol, stage, tested, before } = stageRun;
  const askedBy = (where: StageRun["before"][number], arm: string, role: string): Asked[] => {
    const { subject } = armIn(protocol, where.stage, arm);
    const model = subject.models[role];
    const answered = model && where.state.answered.get(model.alias);
    const who = where === stageRun ? `"${arm}"` : `stage "${where.stage.id}"`;
    return model && answered ? [{ who, subject, model, answered }] : [];
  };
  for (const arm of armsRun(protocol, stage, tested)) {
    const { against, subject } = armIn(protocol, stage, arm);
    for (const role of Object.keys(subject.models)) {
      const [own] = askedBy(stageRun, arm, role);
      const reference = against === null ? [] : askedBy(stageRun, against, role);
      const others = [...reference, ...before.flatMap((earlier) => askedBy(earlier, arm, role))];
      const other = own && others.find((each) => isMixUp(own, each, role));
      if (!own || !other) continue;
      const message = `In stage "${stage.id}", ${own.who} asks for ${own.model.name} and ${other.who} for ${other.model.name}, but the server says that ${own.answered} answered both.`;
      const aliases = [own, ...reference.filter((each) => each === other)].map(({ model }) => model.alias);
      return { pause: { code: "same-model", message, hint: sameModelHint(own, other) }, discard: { aliases } };
    }
  }
  return undefined;
}

/** Two names for one snapshot are no mix-up where something else is being compared, such as their parameters. */
function isMixUp(one: Asked, other: Asked, role: string): boolean {
  if (one.model.name === other.model.name || one.answered !== other.answered) return false;
  const unnamed = ({ subject, model }: Asked): Subject => ({
    ...subject,
    models: { ...subject.models, [role]: { ...model, alias: "", name: "" } },
  });
  return ![one, other].every(namesSnapshot) || same(unnamed(one), unnamed(other));
}

/** As `gpt-4o` names `gpt-4o-2024-08-06`, and does not name `gpt-4o-mini`. */
function namesSnapshot({ model: { name }, answered }: Asked): boolean {
  return (
    name === answered || name.replace(/[-:]latest$/, "") === answered.replace(/[-@](\d{4}|\d{8}|\d{4}-\d\d-\d\d)$/, "")
  );
}

function sameModelHint(one: Asked, other: Asked): string {
  if ([one, other].every(namesSnapshot))
    return "The two names are one snapshot, so there is nothing to compare. Name another model and use `lab amend`, or halt the study.";
  return "A server that holds one model often answers any name with it. Give each model the `url` of a server that has it and reports its name; the next run repeats these trials. If one model is meant, give both aliases the same `name` in lab.yaml, and use `lab amend`.";
}
