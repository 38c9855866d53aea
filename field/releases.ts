import { type Handoff, handoffs } from "../archive/handoffs/handoffs.ts";
import { LabError } from "../common/errors.ts";
import type { Lab } from "../lab/lab.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { Study } from "../studies/study.ts";
import type { FieldCheck, Flag, Look } from "./check.ts";

/** The version of the protocol that was shipped, and when it was registered. */
export function loadShipped(lab: Lab, task: Handoff): { protocol: Protocol; registered: string } {
  // An amendment after shipping revises the task, and must not choose the check.
  const earlier = task.history.slice(
    0,
    task.history.findIndex(({ type }) => type === "shipped"),
  );
  const hash = earlier.flatMap((event) => ("protocol" in event ? event.protocol : [])).at(-1) ?? task.protocol;
  let registered = "";
  const { files } = new Study(lab, task.study, (event) => {
    if (event.protocol === hash) registered ||= event.at;
  });
  return { protocol: JSON.parse(files.read(hash, "The frozen protocol").toString()), registered };
}

/** Whether the shipped change is itself a change of model, so that production's model is meant to change with it. */
export function shipsModel(lab: Lab, task: Handoff): boolean {
  const arm = loadShipped(lab, task).protocol.arms.find(({ name }) => name === task.arm);
  return arm?.changes.some((part) => /^models?(\.|$)|^env\.(\w+_)?MODEL(_NAME|_ID)?$/.test(part)) ?? false;
}

/** A study that can't be read may have aimed at anything. */
function aimsAt(lab: Lab, task: Handoff, { plan }: FieldCheck): boolean {
  try {
    const { field } = loadShipped(lab, task).protocol;
    return field?.measure === plan.measure && field.from === plan.from;
  } catch (error) {
    if (error instanceof LabError) return true;
    throw error;
  }
}

/** The look, given what else the lab knows to have shipped. Another release that aims at the same measure takes its verdict away. */
export function withReleases(lab: Lab, check: FieldCheck, look: Look): Look {
  const isWithin = (time: string): boolean =>
    Date.parse(time) > Date.parse(look.before.from) && Date.parse(time) < Date.parse(look.after.to);
  const others = handoffs(lab).filter(({ id, shipped }) => id !== check.handoff && shipped && isWithin(shipped.on));
  const flags: Flag[] = others.map(({ id, shipped }) => ({
    code: "other-release",
    message: `These figures include any effect of "${id}", which shipped in ${shipped?.release}.`,
  }));
  if (check.registered > check.shipped) {
    const message = "This is post hoc: the check was registered after the release, when its data could be seen.";
    flags.push({ code: "registered-late", message });
  }
  const flagged = { ...look, flags: [...look.flags, ...flags] };
  const isShared = others.some((task) => aimsAt(lab, task, check));
  return isShared ? { ...flagged, verdict: "too-early", withheld: "other-release" } : flagged;
}
