import { measuresDue } from "../../protocols/measures.ts";
import { type Arm, armIn, type Protocol } from "../../protocols/protocol.ts";
import type { RunSummary, TrialId } from "../../studies/events.ts";
import type { Course, Slot } from "../../studies/schedule.ts";
import { storedRun } from "../../studies/stored-run.ts";
import type { Apparatus } from "../../trials/apparatus.ts";
import { excerpt } from "../../trials/command.ts";
import { blames, Fault } from "../../trials/fault.ts";
import type { Evidence } from "../../trials/graders/grade.ts";
import type { Run } from "../../trials/subject.ts";
import { judgeTrial, runTrials, type Trial } from "../../trials/trial.ts";
import { maskText, type Secrets, secretIn } from "../../workspace/secrets.ts";
import type { Order } from "./order.ts";
import { keepCalls, type Sink, storeCalls } from "./sink.ts";

export function trialId({ stage }: Course, { item, repeat }: Slot, arm: string): TrialId {
  return { stage: stage.id, case: item.id, repeat, arm };
}

interface Recording extends Trial {
  faulted(fault: Fault, judging?: true): void;
  /** Its subject has run and all but its judge has graded it. */
  done: boolean;
  stored?: RunSummary;
}

/** Runs one job, and gives the sink all that comes of it. Returns the fault that ended it, if one did. */
export async function runJob(
  apparatus: Apparatus,
  { protocol, stage }: Pick<Course, "protocol" | "stage">,
  order: Order,
  sink: Sink,
): Promise<Fault | undefined> {
  const arm = armIn(protocol, stage, order.arm);
  const trials = recordings(protocol, arm, order, sink, apparatus.secrets);
  let judging: Recording | undefined;
  try {
    const toJudge: ReadonlyMap<Trial, Evidence["run"]> =
      order.without === "subject"
        ? new Map(trials.flatMap((trial) => (trial.stored ? [[trial, storedRun(sink, trial.stored)]] : [])))
        : await runTrials(apparatus, arm.subject, trials);
    for (judging of order.without === "judge" ? [] : trials) {
      const run = toJudge.get(judging);
      if (run) await judgeTrial(apparatus, judging, run);
    }
    return undefined;
  } catch (error) {
    apparatus.signal.throwIfAborted();
    if (!(error instanceof Fault)) throw error;
    if (judging) judging.faulted(error, true);
    else (trials.find(({ done }) => !done) ?? trials.at(-1))?.faulted(error);
    return error;
  }
}

function recordings(protocol: Protocol, arm: Arm, order: Order, sink: Sink, secrets: Secrets): Recording[] {
  return order.trials.map(({ item, repeat, seed, attempt, stored }) => {
    const id = { stage: order.stage, case: item.id, repeat, arm: arm.name, attempt, regime: order.regime };
    const trial: Recording = {
      item,
      seed,
      attempt,
      stored,
      measures: measuresDue(protocol, arm, item),
      done: false,
      ran(run) {
        sink.add({ type: "trial-ran", ...id, ...keepRun(sink, run, secrets) });
        trial.done = run.stop !== "completed";
      },
      spoilt(calls) {
        sink.add({ type: "trial-spoilt", ...id, calls: storeCalls(sink, calls, secrets) });
      },
      graded(values, partial, remark) {
        sink.add({ type: "trial-graded", ...id, values, partial: partial || undefined, remark });
        trial.done = true;
      },
      judged(calls) {
        if (calls.length > 0) sink.add({ type: "trial-judged", ...id, judged: keepCalls(sink, calls, secrets) });
      },
      faulted({ code, message }, judging) {
        const fault = { fault: code, blames: blames[code], message: maskText(message, secrets), judging };
        sink.add({ type: "trial-faulted", ...id, ...fault });
      },
    };
    return trial;
  });
}

function keepRun(sink: Sink, run: Run, secrets: Secrets): RunSummary {
  const { stop, exit, signal, seconds, output, stderr, clear, calls } = run;
  const models = calls.length > 0 ? keepCalls(sink, calls, secrets) : undefined;
  const printed = (): Buffer[] => [...Object.values(clear ?? {}), Buffer.from(JSON.stringify(calls))];
  const needsExplaining = stop !== "completed" || output.length === 0;
  return {
    stop,
    exit,
    signal,
    seconds,
    output: sink.outputs.put(output),
    stderr: stderr.length > 0 ? sink.outputs.put(stderr) : undefined,
    error: (needsExplaining && (excerpt(stderr) || excerpt(output))) || undefined,
    masked: (Object.keys(secrets).length > 0 && printed().some((text) => secretIn(text, secrets))) || undefined,
    models,
  };
}
