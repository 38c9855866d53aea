import { sum } from "simple-statistics";
import { ApparatusError } from "../../common/errors.ts";
import { type Call, tokensOf } from "../../models/call.ts";
import { packCalls, unpackCalls } from "../../models/packed.ts";
import { totalDollars } from "../../models/price.ts";
import { armPath } from "../../protocols/freeze/arms.ts";
import { selects } from "../../protocols/labels.ts";
import { armNamed } from "../../protocols/lookup.ts";
import { activeKey, measuresDue } from "../../protocols/measures.ts";
import type { Arm, Case, Protocol } from "../../protocols/protocol.ts";
import { dollarsText } from "../../reports/text/numbers.ts";
import { type Turn, transcriptOf } from "../../reports/trials/transcript.ts";
import { cut } from "../../secrets/leaks/cut.ts";
import { maskText, type Secrets } from "../../secrets/mask.ts";
import type { Evidence } from "../../studies/record/stored-evidence.ts";
import { excerpt } from "../../trials/command.ts";
import { Fault } from "../../trials/fault.ts";
import { Interruption, type TrialRuntime } from "../../trials/runtime.ts";
import { stopText } from "../../trials/stops.ts";
import { judgeTrial, runTrials, type Trial, type Values } from "../../trials/trial.ts";
import { type CheckedDraft, withRuntime } from "./check.ts";

interface Tokens {
  input: number;
  output: number;
}

/** Of each turn of a transcript, at each end. */
const turnCharacters = 200;

export interface Tried extends Evidence {
  arm: string;
  case: string;
  stop: string;
  /** The subject's own time. */
  seconds: number;
  /** Making its sandbox, and running `setup` and the services' start. */
  setup_seconds: number;
  grading_seconds: number;
  /** The subject's own calls, without a judge's. */
  calls: number;
  truncated: number;
  /** Null if a model has no price. */
  dollars: number | null;
  tokens: Tokens;
  /** Each call of a judge. */
  judges: (Tokens & { alias: string })[];
  output: string;
  error: string;
  outcomes: Values;
  /** Without the system prompt, and with each turn cut short. */
  transcript: Turn[];
}

/** Runs one case in each arm, outside any record. What it spends still counts against the month. */
export function tryOut(checked: CheckedDraft, say: (line: string) => void): Promise<Tried[]> {
  const { protocol } = checked.frozen;
  const item = protocol.stages[0]?.cases.find((each) => protocol.outcomes.some((outcome) => selects(outcome, each)));
  return withRuntime(checked, { say }, async (runtime) => {
    const all: Tried[] = [];
    if (!item) return all;
    const outputs = new Map<string, string>();
    // A preference needs the output of the arm that another builds on.
    const depth = ({ against }: Arm): number => (against === null ? 0 : 1 + depth(armNamed(protocol, against)));
    for (const arm of protocol.arms.toSorted((a, b) => depth(a) - depth(b))) {
      const tried = await tryArm(runtime, protocol, arm, item, outputs).catch((error: unknown) => {
        if (!(error instanceof Fault || error instanceof Interruption)) throw error;
        const message = `Trying "${arm.name}" on case "${item.id}": ${maskText(error.message, runtime.secrets)}`;
        throw new ApparatusError({ code: error.code, message, hint: "Fix that and try again." });
      });
      warnOfTrial(checked, arm, tried);
      all.push(tried);
    }
    return all;
  });
}

async function tryArm(
  runtime: TrialRuntime,
  protocol: Protocol,
  arm: Arm,
  item: Case,
  outputs: Map<string, string>,
): Promise<Tried> {
  const tried: Tried = {
    arm: arm.name,
    case: item.id,
    stop: "",
    seconds: 0,
    setup_seconds: 0,
    grading_seconds: 0,
    judges: [],
    ...usedBy([]),
    output: "",
    error: "",
    outcomes: {},
    transcript: [],
    diff: null,
    notes: [],
  };
  // Loading the gateway's code is no part of any trial's time.
  if (Object.keys(arm.subject.models).length > 0) await import("../../trials/gateway/session.ts");
  const start = performance.now();
  const elapsed = (): number => (performance.now() - start) / 1000;
  let ranAt = 0;
  const trial: Trial = {
    item,
    seed: 1,
    attempt: 1,
    measures: measuresDue(protocol, arm, item),
    other: () => outputs.get(arm.against ?? ""),
    ran(run, diff) {
      if (run.stop === "completed") outputs.set(arm.name, run.output.toString());
      ranAt = elapsed();
      Object.assign(tried, {
        stop: stopText(run),
        seconds: run.seconds,
        setup_seconds: arm.subject.prompt === undefined ? Math.max(0, elapsed() - run.seconds) : 0,
        ...usedBy(run.calls),
        output: excerpt(run.output),
        error: excerpt(run.stderr),
        transcript: shortTranscript(run.calls, runtime.secrets),
        diff: diff ?? null,
      });
    },
    graded(values, _, remark, notes) {
      tried.notes.push(...notes);
      Object.assign(tried.outcomes, values);
      if (remark) tried.error = `${tried.error} The grader said no, and printed: ${remark}`.trim();
    },
    judged: (calls) => tried.judges.push(...calls.map((call) => ({ alias: call.alias, ...tokensIn([call]) }))),
  };
  const run = (await runTrials(runtime, arm.subject, [trial])).get(trial);
  if (run) await judgeTrial(runtime, trial, run);
  return { ...tried, grading_seconds: elapsed() - ranAt };
}

function shortTranscript(calls: readonly Call[], secrets: Secrets): Turn[] {
  // Through the stored form, which is masked before any text is cut.
  return transcriptOf(unpackCalls(packCalls(calls, secrets)))
    .filter(({ speaker }) => speaker !== "system" && speaker !== "developer")
    .map(({ speaker, text }) => ({ speaker, text: cut(text, turnCharacters, turnCharacters) }));
}

function tokensIn(calls: readonly Call[]): Tokens {
  const output = sum(calls.map(({ usage }) => usage.output));
  return { input: sum(calls.map(({ usage }) => tokensOf(usage))) - output, output };
}

function usedBy(calls: readonly Call[]): Pick<Tried, "calls" | "truncated" | "dollars" | "tokens"> {
  return {
    calls: calls.length,
    truncated: calls.filter(({ stop }) => stop === "truncated").length,
    dollars: totalDollars(calls),
    tokens: tokensIn(calls),
  };
}

/** A trial can complete and still show that the set-up is not what was meant. */
function warnOfTrial({ draft }: CheckedDraft, { name, subject }: Arm, tried: Tried): void {
  const warn = (code: string, what: string, hint: string): void =>
    draft.warn(armPath(name), code, `On case "${tried.case}", ${what}`, hint);
  if (tried.truncated > 0) {
    warn(
      "truncated",
      `a model's answer to "${name}" was truncated.`,
      "Raise `max_tokens`, or ask for a shorter answer.",
    );
  }
  const { calls, dollars } = subject.limits;
  // Later calls carry more of the conversation, so they are allowed to be several times as dear.
  const atLimit = calls && tried.dollars ? (tried.dollars / tried.calls) * calls : undefined;
  if (dollars && atLimit && 5 * atLimit < dollars && !draft.warnings.some(({ code }) => code === "unreachable-limit")) {
    const what = `the calls of "${name}" were so cheap that limits.calls (${calls}) would stop it near ${dollarsText(atLimit)}, far below limits.dollars (${dollars}).`;
    warn("unreachable-limit", what, "Remove the dollar limit, or raise the other.");
  }
  if (tried.stop !== "completed") return;
  if (Object.keys(subject.models).length > 0 && tried.calls === 0) {
    const hint = "Check that it takes its address from OPENAI_BASE_URL or ANTHROPIC_BASE_URL.";
    warn("model-unused", `"${name}" called no model through the gateway.`, hint);
  }
  if (tried.outcomes[activeKey] === 0) {
    warn(
      "inactive",
      `the change of "${name}" was not active.`,
      "Check that it reaches the subject, and check `active`.",
    );
  }
}
