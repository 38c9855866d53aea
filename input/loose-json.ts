import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { InputError } from "../common/errors.ts";
import { checkJsonSize } from "./limits.ts";
import { lineAt } from "./text.ts";

/** JSON as other tools write it. Python's bare `NaN` and `Infinity` become text; comments and last commas are allowed. */
export function parseLooseJson(file: string, text: string, firstLine = 1): unknown {
  checkJsonSize({ file, line: firstLine }, text, 50);
  const strict = parseStrictly(text);
  if (strict !== undefined) return strict;
  const quoted = quoteNonFinite(text);
  const errors: ParseError[] = [];
  const value = parseStrictly(quoted) ?? parse(quoted, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return value;
  const cause = printParseErrorCode(first.error).replace(/\B[A-Z]/g, " $&");
  throw new InputError({
    code: "bad-json",
    at: { file, line: firstLine + lineAt(quoted, first.offset) - 1 },
    message: `This is not valid JSON: ${cause.toLowerCase()}.`,
    hint: "Check its quotes and commas. If the run that writes it was cut short or is still going, let it finish.",
  });
}

function parseStrictly(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function quoteNonFinite(text: string): string {
  let isQuoted = false;
  return text.replace(/\\.|"|NaN|-?Infinity/g, (token) => {
    if (token === '"') isQuoted = !isQuoted;
    return isQuoted || token === '"' || token.startsWith("\\") ? token : `"${token}"`;
  });
}
