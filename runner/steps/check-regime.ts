import { isDeepStrictEqual } from "node:util";
import { frozenFiles } from "../../studies/integrity.ts";
import type { Course } from "../../studies/schedule.ts";
import type { Study } from "../../studies/study.ts";
import { Interruption } from "../../trials/apparatus.ts";
import { type Move, moves } from "../../trials/regime/regime.ts";
import { fingerprint, stamp } from "../../trials/regime/witness.ts";
import { readRegime } from "../probes.ts";
import type { Shift } from "../shift.ts";

/** Whether the frozen files were written to since this process last looked. Trials copy them unchecked. */
const looked = new WeakMap<Study, string>();

function frozenFilesMoved(study: Study): Move[] {
  const before = looked.get(study);
  const now = fingerprint([...frozenFiles(study).keys()].map((digest) => stamp(study.files.path(digest))));
  looked.set(study, now);
  const text = "A frozen file was written to while the study ran.";
  return before === undefined || before === now ? [] : [{ fact: "frozen files", text, back: true }];
}

/** What has moved since the last good check. If nothing has, the trials recorded so far are confirmed. */
export async function readMoves(shift: Shift, { protocol, stage, state }: Course): Promise<Move[]> {
  const equipment = await shift.equipment(state.conditions.sandbox);
  // Counted first: a trial that ends during the check is the next check's.
  const through = state.runs;
  const regime = await readRegime(equipment, protocol, stage);
  const moved = [...moves(state.conditions.regime, state.held.regime, regime), ...frozenFilesMoved(shift.study)];
  if (moved.length === 0 && through > state.held.through) {
    await shift.recorder.write({ type: "regime-held", stage: stage.id, through, regime });
  }
  return moved;
}

/** Writes the deviation, unless it only repeats the last one. */
export async function recordBreak(
  shift: Shift,
  { stage, state }: Course,
  what: string,
  discards: boolean,
): Promise<void> {
  const isNews = (discards && state.runs > state.held.through) || shift.study.state.deviations.at(-1)?.reason !== what;
  if (isNews) await shift.recorder.write({ type: "regime-broken", stage: stage.id, what, discards });
}

/**
 * With no trial in flight: voids the trials since the last good check if anything moved, and pauses unless it is
 * back. `seen` is what a check beside running trials found. Returns whether the regime had held.
 */
export async function checkRegime(shift: Shift, course: Course, seen?: Move[]): Promise<boolean> {
  const { protocol, stage, state } = course;
  const moved = seen ?? (await readMoves(shift, course));
  if (moved.length === 0) return true;
  const what = moved.map(({ text }) => text).join(" ");
  const isBack = moved.every(({ back }) => back);
  // Something that was touched while no trial ran has spoilt nothing.
  if (!isBack || state.runs > state.held.through) {
    await recordBreak(shift, course, what, true);
    if (isBack) shift.options.say(`${what} The trials since the last good check are run again.`);
  }
  if (!isBack) throw new Interruption("regime-broken", what);
  for (const [digest, name] of frozenFiles(shift.study)) shift.study.files.read(digest, name);
  const regime = await readRegime(await shift.equipment(), protocol, stage);
  if (moves(state.conditions.regime, regime, regime).length === 0 && !isDeepStrictEqual(regime, state.held.regime)) {
    await shift.recorder.write({ type: "regime-held", stage: stage.id, through: state.runs, regime });
  }
  return false;
}
