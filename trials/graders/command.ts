import { fill } from "../../protocols/labels.ts";
import type { Case, Grader } from "../../protocols/protocol.ts";
import { failureText, type Ran, succeeded } from "../command.ts";
import type { TrialEnvironment } from "../environment.ts";
import { GraderFault } from "../fault.ts";
import { placed, type TrialRuntime } from "../runtime.ts";
import { numberIn } from "./text.ts";

const tries = 3;
const words = new Map([
  ["yes", 1],
  ["no", 0],
]);

/** What each kind of grader must do, and the value that this gives. */
const contracts = {
  ask: {
    must: "exit 0 and print yes or no",
    read: (ran: Ran): number | undefined =>
      succeeded(ran) ? words.get(ran.stdout.toString().trim().toLowerCase()) : undefined,
  },
  run: {
    must: "exit 0 or 1",
    read: ({ ending }: Ran): number | undefined => (ending.stop === "exit" ? [1, 0][ending.code] : undefined),
  },
  number: {
    must: "exit 0 and print a number",
    read: (ran: Ran): number | undefined =>
      succeeded(ran) ? (numberIn(ran.stdout.toString()) ?? undefined) : undefined,
  },
};

/** Runs a grader on what the subject left, with the subject's output as its input and none of the arm's variables. */
export async function runGrader(
  runtime: TrialRuntime,
  environment: TrialEnvironment,
  kind: keyof typeof contracts,
  grader: Grader,
  item: Case,
  output: string,
): Promise<{ value: number; stderr: Buffer }> {
  const { must, read } = contracts[kind];
  // Tried again here, on the same folder: running the subject until its output can be graded would bias the result.
  for (let attempt = 1; ; attempt++) {
    if (grader.files.length > 0) await environment.container.add(placed(grader.files, runtime.files));
    const ran = await environment.run({ ...withLabels(grader.command, item), stdin: output, seconds: grader.seconds });
    const value = read(ran);
    if (value !== undefined) return { value, stderr: ran.stderr };
    if (attempt === tries || ran.ending.stop === "out-of-time") {
      throw new GraderFault(`The grader \`${grader.command}\` must ${must}, and ended with ${failureText(ran)}`);
    }
  }
}

/** Each label goes in a variable, and the command gets a reference to it: the shell never reads a label as code. */
function withLabels(command: string, item: Case): { script: string; env: Record<string, string> } {
  const env: Record<string, string> = {};
  const script = fill(command, item, (label, at) => {
    const name = `LAB_LABEL_${Object.keys(env).length + 1}`;
    env[name] = label;
    const quote = openQuote(command.slice(0, at));
    return quote === '"' ? `\${${name}}` : `${quote}"\${${name}}"${quote}`;
  });
  return { script, env };
}

/** The quote that is still open at the end of some shell text. `$(…)` starts afresh, even inside double quotes. */
function openQuote(text: string): string {
  const open: string[] = [];
  for (let at = 0; at < text.length; at++) {
    const [character = "", inside] = [text[at], open.at(-1)];
    if (character === inside) open.pop();
    else if (inside === "'") continue;
    else if (character === "\\") at++;
    else if (character === "(" && (text[at - 1] === "$" || inside !== '"')) open.push(")");
    else if (character === '"' || (character === "'" && inside !== '"')) open.push(character);
  }
  return open.at(-1)?.replace(")", "") ?? "";
}
