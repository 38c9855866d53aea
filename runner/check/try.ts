import { ApparatusError } from "../../common/errors.ts";
import type { Call } from "../../models/call.ts";
import { totalDollars } from "../../models/price.ts";
import { armPath } from "../../protocols/freeze/arms.ts";
import { selects } from "../../protocols/labels.ts";
import { activeKey, measuresDue } from "../../protocols/measures.ts";
import type { Arm, Case, Protocol } from "../../protocols/protocol.ts";
import { maskText } from "../../secrets/mask.ts";
import { excerpt } from "../../trials/command.ts";
import { Fault } from "../../trials/fault.ts";
import { Interruption, type TrialRuntime } from "../../trials/runtime.ts";
import { stopText } from "../../trials/stops.ts";
import { judgeTrial, runTrials, type Trial, type Values } from "../../trials/trial.ts";
import { type CheckedDraft, withRuntime } from "./check.ts";

export interface Tried {
  arm: string;
  case: string;
  stop: string;
  seconds: number;
  /** The subject's own calls, without a judge's. */
  calls: number;
  truncated: number;
  /** Null if a model has no price. */
  dollars: number | null;
  output: string;
  error: string;
  outcomes: Values;
}

/** Runs one case in each arm, outside any record. What it spends still counts against the month. */
export function tryOut(checked: CheckedDraft, say: (line: string) => void): Promise<Tried[]> {
  const { protocol } = checked.frozen;
  const item = protocol.stages[0]?.cases.find((each) => protocol.outcomes.some((outcome) => selects(outcome, each)));
  return withRuntime(checked, { say }, async (runtime) => {
    const all: Tried[] = [];
    if (!item) return all;
    for (const arm of protocol.arms) {
      const tried = await tryArm(runtime, protocol, arm, item).catch((error: unknown) => {
        if (!(error instanceof Fault || error instanceof Interruption)) throw error;
        const message = `Trying "${arm.name}" on case "${item.id}": ${maskText(error.message, runtime.secrets)}`;
        throw new ApparatusError({ code: error.code, message, hint: "Mend that and try again." });
      });
      warnOfTrial(checked, arm, tried);
      all.push(tried);
    }
    return all;
  });
}

async function tryArm(runtime: TrialRuntime, protocol: Protocol, arm: Arm, item: Case): Promise<Tried> {
  const tried: Tried = {
    arm: arm.name,
    case: item.id,
    stop: "",
    seconds: 0,
    ...usedBy([]),
    output: "",
    error: "",
    outcomes: {},
  };
  const trial: Trial = {
    item,
    seed: 1,
    attempt: 1,
    measures: measuresDue(protocol, arm, item),
    ran: (run) =>
      Object.assign(tried, {
        stop: stopText(run),
        seconds: run.seconds,
        ...usedBy(run.calls),
        output: excerpt(run.output),
        error: excerpt(run.stderr),
      }),
    graded(values, _, remark) {
      Object.assign(tried.outcomes, values);
      if (remark) tried.error = `${tried.error} The grader said no, and printed: ${remark}`.trim();
    },
    judged: () => {},
  };
  const run = (await runTrials(runtime, arm.subject, [trial])).get(trial);
  if (run) await judgeTrial(runtime, trial, run);
  return tried;
}

function usedBy(calls: readonly Call[]): Pick<Tried, "calls" | "truncated" | "dollars"> {
  return {
    calls: calls.length,
    truncated: calls.filter(({ stop }) => stop === "truncated").length,
    dollars: totalDollars(calls),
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
