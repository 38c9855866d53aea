import { InvalidArgumentError, Option } from "commander";
import { type Result, tell } from "../../output.ts";

export interface Expecting {
  expect?: string[];
}

/** `--expect`, which takes one of `choices` or several with commas between them. */
export function expectOption(choices: readonly string[]): Option {
  const help = "exit 1 on any other verdict; separate several with commas";
  return new Option("--expect <verdict>", help).argParser((typed: string, before: string[] | undefined) => {
    const named = typed.split(",").map((verdict) => verdict.trim());
    if (named.every((verdict) => choices.includes(verdict))) return [...(before ?? []), ...named];
    throw new InvalidArgumentError(`The verdicts are: ${choices.join(", ")}.`);
  });
}

/** The result, with exit status 1 unless every verdict is an expected one. Null, for no verdict yet, never is. */
export function expected(result: Result, found: readonly (string | null)[], { expect }: Expecting): Result {
  if (!expect) return result;
  const others = (found.length > 0 ? found : [null]).filter((verdict) => verdict === null || !expect.includes(verdict));
  if (others.length === 0) return result;
  const seen = [...new Set(others)].map((verdict) => verdict ?? "no verdict yet");
  tell(`Expected ${expect.join(" or ")}, and found ${seen.join(" and ")}.`);
  return { ...result, status: result.status || 1 };
}
