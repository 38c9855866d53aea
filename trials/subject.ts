import { constants } from "node:os";
import type { Call } from "../models/call.ts";
import { fill } from "../protocols/labels.ts";
import type { Subject } from "../protocols/protocol.ts";
import { mask } from "../secrets/mask.ts";
import type { Ran } from "./command.ts";
import type { TrialEnvironment } from "./environment.ts";
import { Fault } from "./fault.ts";
import type { GatewaySession, SessionRecord } from "./gateway/session.ts";
import { Interruption, type TrialRuntime } from "./runtime.ts";
import type { CommandEnd } from "./sandboxes/sandbox.ts";
import type { Stopped } from "./stops.ts";

/** What a subject did with one input. */
export interface Run extends Stopped {
  seconds: number;
  output: Buffer;
  stderr: Buffer;
  stderrCut?: boolean;
  /** With secrets unmasked, so that a test for a leak sees one. */
  clear?: Ran["clear"];
  calls: Call[];
}

/** A subject is given no more of its case than this. */
interface Given {
  input: string;
  seed: number;
}

/**
 * Runs a prompt, or the steps of a command at its environment. The record of its model calls outranks how it ended, and
 * goes to `called` even if the run then comes to nothing.
 */
export async function runSubject(
  runtime: TrialRuntime,
  subject: Subject,
  given: Given,
  environment: TrialEnvironment | undefined,
  called: (calls: readonly Call[]) => void,
): Promise<Run> {
  let session: GatewaySession | undefined;
  if (Object.keys(subject.models).length > 0) {
    const { openSession } = await import("./gateway/session.ts");
    session = openSession(runtime.models(), { roles: subject.models, limits: subject.limits, seed: given.seed });
  }
  let run: Run;
  let record: SessionRecord | undefined;
  try {
    run = environment
      ? await runSteps(runtime, environment, subject, given, session)
      : await ask(runtime, subject, given, session);
  } finally {
    record = await session?.close();
    called(record?.calls ?? []);
  }
  runtime.signal.throwIfAborted();
  if (record) run = withCalls(run, record, subject);
  // The subject may have brought the service down itself, by using up the container's memory.
  if (environment?.lostService && run.stop !== "out-of-memory") throw environment.lostService;
  return run;
}

async function runSteps(
  runtime: TrialRuntime,
  environment: TrialEnvironment,
  subject: Subject,
  given: Given,
  session?: GatewaySession,
): Promise<Run> {
  environment.gateway = session?.accept;
  const env = {
    ...withGateway(environment.env, session?.env(environment.container.gatewayUrl ?? "")),
    LAB_SEED: String(given.seed),
  };
  const signal = session ? AbortSignal.any([runtime.signal, session.signal]) : runtime.signal;
  let run: Run = { stop: "completed", seconds: 0, output: Buffer.alloc(0), stderr: Buffer.alloc(0), calls: [] };
  for (const script of subject.run) {
    const seconds = Math.max(0.001, subject.limits.seconds - run.seconds);
    const ran = await environment.run({ script, env, stdin: given.input, seconds, signal });
    run = {
      ...stoppedBy(ran.ending, subject.ok_exit),
      seconds: run.seconds + ran.seconds,
      output: ran.stdout,
      // Only the last step's output is graded; the others' is kept with the error text.
      stderr: Buffer.concat([run.stderr, run.output, ran.stderr]),
      clear: {
        output: ran.clear.output,
        stderr: Buffer.concat([...(run.clear ? [run.clear.stderr, run.clear.output] : []), ran.clear.stderr]),
      },
      stderrCut: run.stderrCut || ran.stderrCut,
      calls: [],
    };
    if (run.stop !== "completed") break;
  }
  return run;
}

/** The gateway's address and key always hold. Its other variables are defaults, which an arm may be changing. */
export function withGateway(own: Record<string, string>, gateway: Record<string, string> = {}): Record<string, string> {
  const fixed = Object.entries(gateway).filter(([name]) => /_(URL|BASE|KEY|TOKEN)$/.test(name));
  return { ...gateway, ...own, ...Object.fromEntries(fixed) };
}

function stoppedBy(ending: CommandEnd, okExit: readonly number[]): Stopped {
  if (ending.stop === "exit")
    return { stop: okExit.includes(ending.code) ? "completed" : "crashed", exit: ending.code };
  if (ending.stop === "signal") {
    // A shell reports a signal as 128 and its number, so `exit 130` arrives here.
    const exit = 128 + constants.signals[ending.signal as NodeJS.Signals];
    return okExit.includes(exit) ? { stop: "completed", exit } : { stop: "crashed", signal: ending.signal };
  }
  // Only the gateway aborts a command of a runner that goes on, and its record then gives the reason.
  return { stop: ending.stop === "aborted" ? "out-of-time" : ending.stop };
}

async function ask(runtime: TrialRuntime, subject: Subject, { input }: Given, session?: GatewaySession): Promise<Run> {
  const start = performance.now();
  const timer = new AbortController();
  const timeout = setTimeout(() => timer.abort(), subject.limits.seconds * 1000);
  const prompt = fill(subject.prompt ?? "", { id: "", input, labels: {} });
  const answer = await session
    ?.ask(prompt, AbortSignal.any([runtime.signal, timer.signal]))
    .finally(() => clearTimeout(timeout));
  return {
    stop: answer !== undefined ? "completed" : timer.signal.aborted ? "out-of-time" : "rejected",
    seconds: (performance.now() - start) / 1000,
    output: mask(Buffer.from(answer ?? ""), runtime.secrets),
    stderr: Buffer.alloc(0),
    calls: [],
  };
}

function withCalls(run: Run, record: SessionRecord, subject: Subject): Run {
  const { calls, budget, unnamed, fault, limit, waitedSeconds } = record;
  if (budget) throw new Interruption("budget-spent", budget);
  if (unnamed !== undefined) {
    const named = Object.values(subject.models).map(({ name, api }) => `${name} (${api})`);
    const message = `The subject asked for the model "${unnamed}", which the protocol does not name. It names ${[...new Set(named)].join(", ")}; a subject can read the name from LAB_MODEL or LAB_MODEL_<ROLE>.`;
    throw new Interruption("regime-broken", message);
  }
  if (fault) throw fault;
  if (run.stop === "out-of-time" && !limit && waitedSeconds > subject.limits.seconds / 10) {
    const message = `The subject ran out of time after waiting ${waitedSeconds.toFixed(1)} s for retries or a free slot.`;
    throw new Fault("provider-failed", message);
  }
  const last = subject.prompt === undefined ? undefined : calls.at(-1);
  return {
    ...run,
    stop: limit ?? (last?.stop === "truncated" ? "truncated" : run.stop),
    seconds: Math.max(0, run.seconds - waitedSeconds),
    stderr: last?.failure ? Buffer.from(last.failure.message) : run.stderr,
    calls,
  };
}
