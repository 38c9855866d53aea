import { InputError, type Place } from "../errors.ts";

/** Far above real files, and far below the depth at which Node's stack runs out. */
export const mostLevels = 500;

export function tooLarge(at: Place, what: string): InputError {
  const hint = "Check that it is the right file, or split it.";
  return new InputError({ code: "too-large", at, message: `This file has over ${what}, which is the limit.`, hint });
}

export function tooDeep(at: Place): InputError {
  const message = `This is nested too deeply: the limit is ${mostLevels} levels.`;
  return new InputError({ code: "too-deep", at, message, hint: "Check that it is the right file." });
}

export function hasOver(most: number, character: string, text: string): boolean {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0 && count <= most; at = text.indexOf(character, at + 1)) count++;
  return count > most;
}

/** Which limit JSON text passes, if any. It is asked before parsing, which would use up the stack or the memory. */
function excessOf(json: string, mostValues: number): "levels" | "values" | undefined {
  const hasManyBrackets = hasOver(mostLevels / 2, "[", json) || hasOver(mostLevels / 2, "{", json);
  if (!hasManyBrackets && json.length <= mostValues) return undefined;
  let [levels, values, isQuoted] = [0, 1, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') isQuoted = !isQuoted;
    else if (isQuoted) at += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") levels--;
    else if ((character === "[" || character === "{") && ++levels > mostLevels) return "levels";
    else if (character === "," && ++values > mostValues) return "values";
  }
  return undefined;
}

export function isTooDeep(json: string): boolean {
  return excessOf(json, Number.POSITIVE_INFINITY) !== undefined;
}

export function checkJsonSize(at: Place, json: string, millionValues: number): void {
  const excess = excessOf(json, millionValues * 1e6);
  if (excess) throw excess === "levels" ? tooDeep(at) : tooLarge(at, `${millionValues} million values`);
}
