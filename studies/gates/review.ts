import { isObject, objectOf } from "../../input/json.ts";
import { isReason, lineOf, named } from "../../models/answer-fields.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import type { Objection, Review, Unusable } from "./events.ts";

const maxObjections = 12;

/**
 * Sorts a reviewer's objections. One blocks if it names an arm and the mechanism that favours it, or cites one of the
 * `citable` findings. The reviewer has no say in that.
 */
export function sortReview(answer: unknown, { arms }: Protocol, citable: readonly string[]): Review | Unusable {
  const given = objectOf(answer).objections;
  if (!Array.isArray(given) || !given.every(isObject)) return { unusable: "It was not a list of objections." };
  const names = arms.map(({ name }) => name);
  const objections = given.map((each): Objection => {
    const [problem, mechanism] = [lineOf(each.problem), lineOf(each.mechanism)];
    const favours = isReason(mechanism) ? named(each.favours, names) : undefined;
    const finding = named(each.finding, citable);
    const blocks = favours !== undefined || finding !== undefined;
    return { problem: problem || mechanism, ...(favours && { favours, mechanism }), finding, blocks };
  });
  const distinct = new Map(objections.map((each) => [JSON.stringify(each), each]));
  const kept = [...distinct.values()].filter(({ problem, blocks }) => blocks || problem);
  if (kept.length === 0 && given.length > 0) return { unusable: "Its objections were all empty." };
  return { objections: kept.sort((a, b) => Number(b.blocks) - Number(a.blocks)).slice(0, maxObjections) };
}

export function isBlocked({ objections }: Review): boolean {
  return objections.some(({ blocks }) => blocks);
}

/** Code's grounds, then the reviewer's words in quotation marks. */
export function objectionText({ problem, favours, mechanism, finding }: Objection): string {
  const grounds = [favours && `Favours "${favours}"`, finding && `Cites the finding "${finding}"`].filter(Boolean);
  const words = [...new Set([problem, mechanism])].filter(Boolean).join(" ");
  return [grounds.join(". "), JSON.stringify(words)].filter(Boolean).join(": ");
}
