import { type Command, InvalidArgumentError, Option } from "commander";
import { print, type Result } from "./output.ts";

/** The options that every command takes. */
export interface Common {
  lab?: string;
  json?: boolean;
}

interface Loaded<Options> {
  run(options: Common & Options, ...operands: never[]): Result | Promise<Result>;
}

/** Gives a command its example and its work, which is loaded only when it is run. */
export function does<Options>(command: Command, example: string, load: () => Promise<Loaded<Options>>): void {
  command.addHelpText("after", `\nExample:\n  ${example}`).action(async () => {
    const options = command.optsWithGlobals() as Common & Options;
    const result = await (await load()).run(options, ...(command.processedArgs as never[]));
    if (options.json) print(JSON.stringify(result.json, null, 2), true);
    else print(result.text, result.isData === true);
    process.exitCode = result.status ?? 0;
  });
}

export function wholeNumber(most: number): (typed: string) => number {
  return (typed) => {
    if (/^[1-9]\d*$/.test(typed) && Number(typed) <= most) return Number(typed);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

export const jobsOption = (): Option =>
  new Option("--jobs <n>", "the most trials at one time (default: what the machine and the models allow)").argParser(
    wholeNumber(256),
  );
