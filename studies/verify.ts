import { gradersOf, judgesOf, measuresDue } from "../protocols/measures.ts";
import { armNamed } from "../protocols/protocol.ts";
import { type Evidence, grade } from "../trials/graders/grade.ts";
import type { Problem } from "../workspace/errors.ts";
import type { Lab } from "../workspace/lab.ts";
import type { Digest } from "../workspace/storage/digest.ts";
import { damaged } from "../workspace/storage/store.ts";
import { conclude, decide } from "./decide.ts";
import type { Recorded } from "./events.ts";
import { isGateEvent } from "./gates/state.ts";
import { checkGates, gateFiles } from "./gates/verify.ts";
import { inspect, problemOf } from "./integrity.ts";
import { Plan } from "./plan.ts";
import { coursesOf, isSettled, trialAt } from "./schedule.ts";
import { storedRun } from "./stored-run.ts";
import type { Study } from "./study.ts";

export interface Verification {
  study: string;
  ok: boolean;
  events: number;
  problems: Problem[];
  /** Worth knowing, and no sign of an edit. */
  notes: Problem[];
}

/** Recomputes from the bytes: the chain, every stored file, every grade that needs no grader, and every verdict. */
export async function verify(lab: Lab, id: string): Promise<Verification> {
  const stored = new Map<Digest, string>();
  const problems: Problem[] = [];
  const notes: Problem[] = [];
  let events = 0;
  let study: Study | undefined;
  const unopened = problemOf(() => {
    const found = inspect(lab, id, (event) => {
      events++;
      for (const [digest, name] of filesNamed(event)) if (digest && !stored.has(digest)) stored.set(digest, name);
    });
    study = found.study;
    problems.push(...found.problems);
  });
  problems.push(...unopened);
  if (study) {
    const { outputs, record } = study;
    const edited = [...stored].flatMap(([digest, name]) => problemOf(() => outputs.read(digest, name)));
    problems.push(...edited, ...(edited.length > 0 ? [] : await recompute(study)));
    if (record.tornLine) {
      const message = "The last line is torn: its writer stopped in mid-line. The next write sets it aside.";
      notes.push({ code: "torn-tail", at: { file: record.file, line: record.tornLine }, message });
    }
  }
  return { study: id, ok: problems.length === 0, events, problems, notes };
}

function filesNamed(event: Recorded): [Digest | undefined, string][] {
  if (isGateEvent(event)) return gateFiles(event);
  if (event.type === "judge-measured") return [[event.judged.calls, "The judge's answers on its examples"]];
  if (event.type !== "trial-ran" && event.type !== "trial-judged" && event.type !== "trial-spoilt") return [];
  const trial = `case "${event.case}" in arm "${event.arm}" of stage "${event.stage}"`;
  if (event.type === "trial-spoilt") return [[event.calls, `The file of model calls of a spoilt attempt at ${trial}`]];
  if (event.type === "trial-judged") return [[event.judged.calls, `The judge's answer on ${trial}`]];
  return [
    [event.output, `The output of ${trial}`],
    [event.stderr, `The error text of ${trial}`],
    [event.models?.calls, `The file of model calls of ${trial}`],
  ];
}

async function recompute(study: Study): Promise<Problem[]> {
  const wrong = checkGates(study);
  for (const course of coursesOf(study)) {
    const { stage, state } = course;
    const plan = new Plan(course);
    if (state.decision) {
      const isComplete = plan.jobs().every(({ slots, arm }) => isSettled(course, slots, arm));
      if (!isComplete || !agree(state.decision, decide(plan))) wrong.push(`the decision of stage "${stage.id}"`);
    }
    for (const { slots, arm } of plan.jobs()) {
      for (const slot of slots) {
        const { run, values } = trialAt(course, slot, arm) ?? {};
        if (!run || !values || run.masked) continue;
        const evidence = { item: slot.item, run: storedRun(study, run) } as Evidence;
        for (const [key, measure] of measuresDue(study.protocol, armNamed(study.protocol, arm), slot.item)) {
          if (gradersOf(measure).length + judgesOf(measure).length > 0) continue;
          if (agree(values[key], await grade(measure, evidence))) continue;
          wrong.push(`"${key}" of case "${slot.item.id}" in arm "${arm}" of stage "${stage.id}"`);
        }
      }
    }
  }
  const { end } = study.state;
  if (end && end.verdict !== "halted" && !agree({ verdict: end.verdict, arms: end.arms }, conclude(study))) {
    wrong.push("the study's verdict");
  }
  return wrong.map((what) => damaged(study.record.file, `The trials do not give what is recorded as ${what}.`).problem);
}

/** Equal, but for the last digits of a number, in which versions of Node may differ. */
function agree(a: unknown, b: unknown): boolean {
  if (typeof a === "number" && typeof b === "number") return Math.abs(a - b) <= 1e-9 * Math.max(1, Math.abs(a));
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  const [left, right] = [a as Record<string, unknown>, b as Record<string, unknown>];
  return Object.keys({ ...left, ...right }).every((key) => agree(left[key], right[key]));
}
