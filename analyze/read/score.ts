import { InputError, type Place } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import { withoutCurrency } from "./decimal-mark.ts";
import type { Layout, Mark } from "./run.ts";

/** `blank` says nothing: what that means depends on where it stands. */
type Score = Extract<Mark, "pass" | "fail" | "error" | "skipped"> | "blank";

const spellings: Record<Score, string[]> = {
  pass: ["true", "pass", "passed", "correct", "yes", "y"],
  fail: ["false", "fail", "failed", "incorrect", "no", "n"],
  error: ["error", "errored", "crash", "crashed", "timeout"],
  skipped: ["skip", "skipped"],
  blank: ["", "na", "n/a", "#n/a", "nan", "null", "none"],
};
const words = new Map(
  Object.entries(spellings).flatMap(([score, some]) => some.map((word) => [word, score as Score] as const)),
);

/** A comma is a decimal mark only where it can't be one of thousands. */
const numeral = /^[-+]?(\d+\.?\d*|\.\d+|\d+,(\d{1,2}|\d{4,})|0,\d+)(e[-+]?\d+)?$/;

export function isErrorWord(text: string): boolean {
  return words.get(text.trim().toLowerCase()) === "error";
}

export function numberIn(text: string): number | undefined {
  if (text === "0" || text === "1") return Number(text);
  const word = text.trim().toLowerCase();
  return numeral.test(word) ? Number(word.replace(",", ".")) : undefined;
}

/** What a cell says; undefined if it is no score, or a partial one with no `passAt` to judge it by. */
export function scoreIn(text: string, passAt: number | undefined): Score | undefined {
  if (passAt === undefined && text === "1") return "pass";
  if (passAt === undefined && text === "0") return "fail";
  const word = text.trim().toLowerCase();
  const number = numberIn(word);
  if (number === undefined) return words.get(word);
  if (passAt !== undefined) return number >= passAt ? "pass" : "fail";
  return number === 1 ? "pass" : number === 0 ? "fail" : undefined;
}

/** Whether the word itself says that the trial went well or badly, as `true` and `1` do not. */
export function isVerdictWord(text: string): boolean {
  return /^\s*(pass(ed)?|fail(ed)?|(in)?correct)\s*$/i.test(text);
}

function amountIn(text: string): number | undefined {
  const amount = numberIn(withoutCurrency(text));
  return Number.isFinite(amount) ? amount : undefined;
}

/** What a cell says, as the user asked for it to be read: with a direction, a score is a number. */
export function readScore(text: string, { better, range, passAt }: Layout): Score | number | undefined {
  if (!better) return scoreIn(text, passAt);
  const amount = amountIn(text);
  if (amount !== undefined)
    return range && (amount < Number(range[0]) || amount > Number(range[1])) ? undefined : amount;
  const word = scoreIn(text, undefined);
  if (word !== "pass" && word !== "fail") return word;
  // Fewer passes can't be better, so "failed" in a column of failures must not be read as 0.
  return better === "lower" && isVerdictWord(text)
    ? undefined
    : readScore(word === "pass" ? "1" : "0", { better, range });
}

export function notAScore(
  text: string,
  name: string,
  id: string,
  at: Place,
  layout: Layout,
  otherwise = "",
): InputError {
  const subject = `Case ${quoted(id)} has ${quoted(text)} for ${quoted(name)}`;
  if (layout.range && amountIn(text) !== undefined) {
    const message = `${subject}, which is outside the range from ${layout.range.join(" to ")}.`;
    return new InputError({ code: "out-of-range", at, message, hint: `${otherwise}Correct the score, or --range.` });
  }
  if (layout.better) {
    const hint = `${otherwise}Write a plain number such as 1234.5, or true/false; or "error" for a trial that gave no result.`;
    return new InputError({ code: "unknown-score", at, message: `${subject}, which is not a number.`, hint });
  }
  if (numberIn(text) !== undefined) {
    return new InputError({
      code: "partial-score",
      at,
      message: `${subject}, which is neither 1 (a pass) nor 0 (a fail).`,
      hint: `${otherwise}To judge it as a number, give --better higher or --better lower, and name it with --score. Or give the least score that passes, such as --pass-at 1.`,
    });
  }
  return new InputError({
    code: "unknown-score",
    at,
    message: `${subject}, which is neither a pass nor a fail.`,
    hint: `${otherwise}Write 1/0, true/false, pass/fail or yes/no; or "error" for a trial that gave no result.`,
  });
}
