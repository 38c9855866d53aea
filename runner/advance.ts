import { existsSync } from "node:fs";
import { secretsFor } from "../protocols/secrets.ts";
import { findingsOf } from "../reports/findings/findings.ts";
import { conclude, decide } from "../studies/decide.ts";
import type { Pause } from "../studies/events.ts";
import { openIntact } from "../studies/integrity.ts";
import { note } from "../studies/journal.ts";
import { nextStep, type Step } from "../studies/next-step.ts";
import { requireStudy } from "../studies/study.ts";
import { noteUse, triesOf } from "../studies/tries.ts";
import { type Lab, studyPath } from "../workspace/lab.ts";
import { maskText } from "../workspace/secrets.ts";
import { tryLease } from "../workspace/storage/lock.ts";
import { askGate, noteGates } from "./gates/step.ts";
import { Paused, pauseFor } from "./pause.ts";
import { publish } from "./publish.ts";
import { type RunOptions, Shift } from "./shift.ts";
import { checkRegime } from "./steps/check-regime.ts";
import { runControl } from "./steps/control.ts";
import { trialId } from "./steps/run-job.ts";
import { runStage } from "./steps/run-stage.ts";
import { startStage } from "./steps/start-stage.ts";

export type Advanced = { study: string } & (
  | { state: "ended"; verdict: string; answer: string; warnings: string[] }
  | { state: "paused"; verdict: null; pause: Pause }
  /** `busy`: another runner has it. `stopped`: this one was told to stop. `yielded`: its time was up. */
  | { state: "busy" | "stopped" | "yielded"; verdict: null }
);

/** Takes a study as far as it goes: fold, choose, do, append. It may be killed at any moment. */
export async function advance(lab: Lab, id: string, options: RunOptions): Promise<Advanced> {
  requireStudy(lab, id);
  const release = tryLease(studyPath(lab, id, "lease"));
  if (!release) return { study: id, state: "busy", verdict: null };
  try {
    const study = openIntact(lab, id);
    const { state, record } = study;
    const wasPublished = state.end && existsSync(study.path("findings"));
    if (record.tornLine) {
      options.say(`The record of "${id}" ends in a torn line (${record.tornLine}). It is set aside, as a deviation.`);
    }
    const wasTorn = record.tornLine !== undefined;
    study.append(() => (state.paused && !state.end ? [{ type: "resumed" }] : []));
    const shift = new Shift(study, options);
    await work(shift).finally(() => shift.close());

    if (state.end) {
      if (!wasPublished || wasTorn) await publish(study);
      const { answer, warnings } = findingsOf(study);
      return { study: id, state: "ended", verdict: state.end.verdict, answer, warnings };
    }
    if (!state.paused) return { study: id, state: options.signal.aborted ? "stopped" : "yielded", verdict: null };
    const { at: _, ...pause } = state.paused;
    return { study: id, state: "paused", verdict: null, pause };
  } finally {
    release();
  }
}

async function work(shift: Shift): Promise<void> {
  const { study, options, recorder } = shift;
  let hasRun = false;
  try {
    for (let step = nextStep(study); step.kind !== "idle"; step = nextStep(study)) {
      shift.signal.throwIfAborted();
      if (await noteGates(shift, step)) continue;
      // Every turn runs something, however late it began.
      if (step.kind === "run" && hasRun && options.isLate?.()) return;
      hasRun ||= step.kind === "run";
      await take(shift, step);
    }
  } catch (error) {
    if (options.signal.aborted || study.state.end) return;
    const cause = shift.signal.aborted ? shift.signal.reason : error;
    const pause = pauseFor(cause);
    if (!pause) throw cause;
    const { code, message, hint } = pause;
    await recorder.write({
      type: "paused",
      code,
      message: maskText(message, secretsFor(study.protocol).secrets),
      hint,
    });
    note(study.lab, { type: "study-paused", study: study.id, head: study.record.head });
  }
}

async function take(shift: Shift, step: Exclude<Step, { kind: "idle" }>): Promise<unknown> {
  const { study, recorder, options } = shift;
  switch (step.kind) {
    case "gate":
      return askGate(shift, step.topic);
    case "start-stage":
      return startStage(shift, step.stage);
    case "run":
      noteUse(study);
      return runStage(shift, step.plan, step.queue);
    case "check-regime":
      return checkRegime(shift, step.course);
    case "control":
      return runControl(shift, step.course, step.control);
    case "void": {
      const ids = step.jobs.flatMap(({ slots, arm }) => slots.map((slot) => trialId(step.course, slot, arm)));
      return recorder.write(...ids.map((id) => ({ type: "trial-voided" as const, ...id })));
    }
    case "pause":
      throw new Paused(step.pause);
    case "decide": {
      const decision = decide(step.plan);
      await recorder.write({ type: "stage-decided", ...decision });
      return (
        study.state.end ??
        options.say(`Stage "${decision.stage}" is decided${decision.verdict ? `: ${decision.verdict}` : ""}.`)
      );
    }
    case "conclude":
      recorder.add({
        type: "tries-counted",
        tries: await triesOf(study.lab, study.protocol, study.state.registered?.at),
      });
      return recorder.write({ type: "concluded", dollars: study.state.spent.dollars, ...conclude(study) });
  }
}
