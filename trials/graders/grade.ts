import { type Call, tokensOf } from "../../models/call.ts";
import { requestText, toolCalls } from "../../models/content.ts";
import { fill, itemsOf } from "../../protocols/labels.ts";
import type { Case, Grader, Judge, Match, Measure, Test } from "../../protocols/protocol.ts";
import { ndcgAt, recallAt, reciprocalRank } from "../../stats/ranking.ts";
import type { Run } from "../subject.ts";
import { holds, numberIn, partOf } from "./text.ts";

/** All that grading may see. It has no arm. */
export interface GradingInput {
  item: Case;
  run: Pick<Run, "output" | "stderr" | "exit" | "seconds" | "calls">;
  grader(kind: "ask" | "run" | "number", grader: Grader): Promise<number>;
  judge(judge: Judge): Promise<boolean>;
}

/** What the subject's own calls used. A call that the provider failed is not the subject's. */
export function usedBy(calls: readonly Call[]): { tokens: number; dollars: number } {
  const own = calls.filter(({ failure }) => failure?.kind !== "provider");
  return {
    tokens: own.reduce((sum, { usage }) => sum + tokensOf(usage), 0),
    dollars: own.reduce((sum, { dollars }) => sum + (dollars ?? 0), 0),
  };
}

/** Null where the subject gave no number. */
export async function grade(measure: Measure, evidence: GradingInput): Promise<number | null> {
  const { run, item } = evidence;
  switch (measure.kind) {
    case "tests":
      for (const test of measure.tests) if (!(await passes(test, evidence))) return 0;
      return 1;
    case "seconds":
      return run.seconds;
    case "tokens":
      return usedBy(run.calls).tokens;
    case "cost":
      return usedBy(run.calls).dollars;
    case "output":
      return numberIn(partOf(run.output.toString(), measure.json));
    case "ask":
      return evidence.grader("number", measure.grader);
    case "outcome":
      throw new Error("a measure that names an outcome is read, not graded");
    default: {
      const printed = partOf(run.output.toString(), measure.json);
      const ranked = printed === undefined ? undefined : itemsOf(printed);
      if (!ranked) return null;
      const score = { recall: recallAt, mrr: reciprocalRank, ndcg: ndcgAt }[measure.kind];
      return score(ranked, itemsOf(fill(measure.relevant, item)) ?? [], measure.at ?? Number.POSITIVE_INFINITY) ?? null;
    }
  }
}

async function passes(test: Test, { run, item, grader, judge }: GradingInput): Promise<boolean> {
  switch (test.kind) {
    case "output":
    case "stderr":
      return holds(test.match, run[test.kind].toString(), item);
    case "request":
      return holds(test.match, requestText(run.calls), item);
    case "exit_code":
      return run.exit === Number(fill(test.equals, item));
    case "tool":
      return toolCalls(run.calls).some(
        ({ name, input }) => name === fill(test.name, item) && (!test.input || inputHolds(test.input, input, item)),
      );
    case "judge":
      return judge(test.judge);
    default:
      return (await grader(test.kind, test.grader)) === 1;
  }
}

/** JSON escapes quotes and line ends, so each string in the input is also tested as it was written. */
function inputHolds(match: Match, input: unknown, item: Case): boolean {
  const strings = (value: unknown): string[] =>
    typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap(strings);
  const whole = typeof input === "string" ? input : JSON.stringify(input);
  return [whole, ...(match.json === undefined ? strings(input) : [])].some((text) => holds(match, text, item));
}
