import { InputError, type Place } from "../common/errors.ts";

/** Far above real files, and far below the depth at which Node's stack runs out. */
export const maxLevels = 500;

export function tooLarge(at: Place, what: string): InputError {
  const hint = "Check that it is the right file, or split it.";
  return new InputError({ code: "too-large", at, message: `This file has over ${what}, which is the limit.`, hint });
}

export function tooDeep(at: Place): InputError {
  const message = `This is nested too deeply: the limit is ${maxLevels} levels.`;
  return new InputError({ code: "too-deep", at, message, hint: "Check that it is the right file." });
}

export function hasOver(most: number, character: string, text: string): boolean {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0 && count <= most; at = text.indexOf(character, at + 1)) count++;
  return count > most;
}

/** Which limit JSON text passes, if any. It is asked before parsing, which would use up the stack or the memory. */
function excessOf(json: string, maxValues: number): "levels" | "values" | undefined {
  if (json.length <= Math.min(maxLevels, maxValues)) return undefined;
  const hasManyBrackets = hasOver(maxLevels / 2, "[", json) || hasOver(maxLevels / 2, "{", json);
  if (!hasManyBrackets && json.length <= maxValues) return undefined;
  let [levels, values, isQuoted] = [0, 1, false];
  for (let at = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') isQuoted = !isQuoted;
    else if (isQuoted) at += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") levels--;
    else if ((character === "[" || character === "{") && ++levels > maxLevels) return "levels";
    else if (character === "," && ++values > maxValues) return "values";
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
