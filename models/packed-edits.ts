import { isObject } from "../input/json.ts";

/** Text of its own, or the start and the end of a stretch of the earlier text. */
export type Piece = string | [start: number, end: number];

/** How to get a JSON value from an earlier one. `0` keeps it as it is. */
export type Edit =
  | 0
  | { value: unknown }
  | { text: Piece[] }
  /** An item that is not listed stays as it is. */
  | { length: number; items: [index: number, Edit][] }
  | { fields: [string, Edit][] };

/** A shorter stretch is not worth a piece. */
const probeLength = 64;
/** With these, a text costs a bounded number of searches, whatever it holds. */
const maxPieces = 200;
const stepGrowth = 1.25;
const longestWord = 256;

export function editOf(value: unknown, earlier: unknown): Edit {
  if (value === earlier) return 0;
  if (typeof value === "string" && typeof earlier === "string" && value.length > 2 * probeLength) {
    return { text: piecesOf(value, earlier) };
  }
  if (Array.isArray(value) && Array.isArray(earlier)) {
    const items = value.map((item, at): [number, Edit] => [at, editOf(item, earlier[at])]).filter(([, edit]) => edit);
    return items.length === 0 && value.length === earlier.length ? 0 : { length: value.length, items };
  }
  if (!isObject(value) || !isObject(earlier)) return { value };
  const before = Object.keys(earlier);
  const fields = Object.entries(value).map(([key, item]): [string, Edit] => [key, editOf(item, fieldOf(earlier, key))]);
  const isSame = fields.length === before.length && fields.every(([key, edit], at) => edit === 0 && key === before[at]);
  return isSame ? 0 : { fields };
}

export function edited(earlier: unknown, edit: Edit): unknown {
  if (edit === 0) return earlier;
  if ("value" in edit) return edit.value;
  if ("text" in edit) {
    // Joined by `+`, so that the texts share their memory too.
    let text = "";
    for (const piece of edit.text) text += typeof piece === "string" ? piece : String(earlier).slice(...piece);
    return text;
  }
  if ("fields" in edit) {
    return Object.fromEntries(edit.fields.map(([key, each]) => [key, edited(fieldOf(earlier, key), each)]));
  }
  const items = (earlier as unknown[]).slice(0, edit.length);
  for (const [at, each] of edit.items) items[at] = edited(items[at], each);
  return items;
}

function fieldOf(object: unknown, key: string): unknown {
  return isObject(object) && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** A text as new pieces and long stretches of an earlier text, wherever those have moved to. */
export function piecesOf(text: string, earlier: string): Piece[] {
  const pieces: Piece[] = [];
  let [done, expected, step] = [0, 0, probeLength];
  for (let at = 0; at + probeLength <= text.length && pieces.length < maxPieces; ) {
    const probe = text.slice(at, at + probeLength);
    const ahead = earlier.indexOf(probe, expected);
    const found = ahead >= 0 || expected === 0 ? ahead : earlier.indexOf(probe);
    const shift = found - at;
    let [start, end] = [at, at];
    if (found >= 0) {
      while (start > done && text[start - 1] === earlier[start - 1 + shift]) start--;
      for (const size of [4096, 64, 1]) {
        const agrees = (): boolean => text.slice(end, end + size) === earlier.slice(end + shift, end + shift + size);
        while (end + size <= text.length && agrees()) end += size;
      }
      [start, end] = [wordEdge(text, start, 1), wordEdge(text, end, -1)];
    }
    if (end - start < probeLength) {
      at += Math.ceil(step);
      step *= stepGrowth;
      continue;
    }
    if (start > done) pieces.push(text.slice(done, start));
    pieces.push([start + shift, end + shift]);
    [done, at, expected, step] = [end, end, end + shift, probeLength];
  }
  return done < text.length ? [...pieces, text.slice(done)] : pieces;
}

/** Moves a cut out of a word, so that the leak guard finds a key whole in the stored text. */
function wordEdge(text: string, cut: number, direction: 1 | -1): number {
  for (let at = cut; Math.abs(at - cut) <= longestWord; at += direction) {
    if (at <= 0 || at >= text.length || /\s/.test(text.slice(at - 1, at + 1))) return at;
  }
  return cut;
}
