import { InputError, type Place } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import type { Mark } from "./run.ts";

/** `blank` says nothing: what that means depends on where it stands. */
type Score = Extract<Mark, "pass" | "fail" | "error" | "skipped"> | "blank";

const spellings: Record<Score, string[]> = {
  pass: ["true", "pass", "passed", "yes", "y"],
  fail: ["false", "fail", "failed", "no", "n"],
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

export function notAScore(text: string, name: string, id: string, at: Place, otherwise = ""): InputError {
  const subject = `Case ${quoted(id)} has ${quoted(text)} for ${quoted(name)}`;
  if (numberIn(text) !== undefined) {
    return new InputError({
      code: "partial-score",
      at,
      message: `${subject}, which is neither 1 (a pass) nor 0 (a fail).`,
      hint: `${otherwise}Give the least score that passes, such as --pass-at 1.`,
    });
  }
  return new InputError({
    code: "unknown-score",
    at,
    message: `${subject}, which is neither a pass nor a fail.`,
    hint: `${otherwise}Write 1/0, true/false, pass/fail or yes/no; or "error" for a trial that gave no result.`,
  });
}
