import { imagesOf, inputText } from "../../protocols/given.ts";
import { fill } from "../../protocols/labels.ts";
import type { Case, Judge } from "../../protocols/protocol.ts";
import { Interruption, type TrialRuntime } from "../runtime.ts";
import type { Called, Question } from "./judge.ts";
import type { Preference } from "./prefer.ts";

// The judges are loaded on first use, since most studies call no model.

export interface Asked {
  item: Case;
  output: string;
  seed: number;
}

export async function askJudge(
  runtime: TrialRuntime,
  { rubric, model }: Judge,
  asked: Asked,
  called: Called,
): Promise<boolean> {
  const { judge } = await import("./judge.ts");
  const asking = judge(runtime.models(), model, questionOf(rubric, asked), runtime.signal);
  const { answer, reason, calls } = await reportingCalls(asking, called);
  called(calls, { verdict: answer ? "yes" : "no", reason });
  return answer;
}

export async function askPreference(
  runtime: TrialRuntime,
  { rubric, model }: Judge,
  asked: Asked & { other: string },
  called: Called,
): Promise<Preference> {
  const { prefer } = await import("./prefer.ts");
  const question = { ...questionOf(rubric, asked), other: asked.other.trim() };
  return reportingCalls(prefer(runtime.models(), model, question, called, runtime.signal), called);
}

function questionOf(rubric: string, { item, output, seed }: Asked): Question {
  return { rubric: fill(rubric, item), input: inputText(item), images: imagesOf(item), output: output.trim(), seed };
}

function reportingCalls<T>(asking: Promise<T>, called: Called): Promise<T> {
  return asking.catch(async (error: unknown) => {
    const { BudgetSpent, JudgeFault } = await import("./judge.ts");
    if (error instanceof JudgeFault || error instanceof BudgetSpent) called(error.calls);
    throw error instanceof BudgetSpent ? new Interruption("budget-spent", error.message) : error;
  });
}
