import { InputError } from "../../common/errors.ts";
import { listed, shellWord, wordsIn } from "../../common/text.ts";
import { columnKey } from "../../input/table.ts";

// What a score's name says of its direction. Any other name could mean either, so the user must say.

const passName =
  /^(is[ _-]?)?(pass(ed|@1)?|correct|success|succeeded|resolved|solved|right|ok|accuracy|acc(_norm)?|em|(exact[ _-]?)?match|reward)$/;
const harmWord =
  /^(fail|error|wrong|incorrect|hallucinat|retrie|toxic|refus|violat|unsafe|attack|jailbr|crash|timeout|timed|cost|latency|loss$)/;

/** Whether a 1 in a column of this name can only be a pass. */
export function isPassName(name: string): boolean {
  return passName.test(columnKey(name));
}

/** Whether the name speaks of something that one wants less of. This only ever leads to a refusal. */
export function namesHarm(name: string): boolean {
  return wordsIn(name.replace(/(?<=[a-z])(?=[A-Z])/g, " ")).some((word) => harmWord.test(word));
}

/** Whether the name is that of a yes-or-no fact about a case, such as `is_hard` or `retried`, and not of an arm. */
export function isFlagName(name: string): boolean {
  return /^(is|has|was)([ _-]|[A-Z])/.test(name) || isPassName(name) || (wordsIn(name).length === 1 && namesHarm(name));
}

export function unclearScore(file: string, names: readonly string[]): InputError {
  const name = names.length === 1 ? shellWord(names[0] ?? "") : "NAME";
  return new InputError({
    code: "unclear-score",
    at: { file },
    message: `Nothing says which score to judge, and which way is better: it could be ${listed(names)}.`,
    hint: `Give --pass ${name} if 1 is a pass, or --score ${name} with --better lower or --better higher. For a table with one column an arm, give the flag once for each.`,
  });
}
