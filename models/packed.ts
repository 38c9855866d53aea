import { isDeepStrictEqual } from "node:util";
import { isObject, type Json } from "../input/json.ts";
import { maskJson, type Secrets } from "../secrets/mask.ts";
import type { Call } from "./call.ts";
import { contentFields } from "./content.ts";
import { type Edit, edited, editOf } from "./packed-edits.ts";

// An agent sends its whole conversation with every call. These keep one copy of each message and tool.

function mapParts(request: Json, change: (part: unknown, field: string, place: number) => unknown): Json {
  const changed = { ...request };
  for (const field of contentFields) {
    const value = request[field];
    if (Array.isArray(value)) changed[field] = value.map((part, place) => change(part, field, place));
    else if (value !== undefined) changed[field] = change(value, field, 0);
  }
  return changed;
}

/** An equal request that shares memory with an earlier one, wherever the two agree. */
export function shareParts(request: Json, earlier: Json): Json {
  return mapParts(request, (part, field, place) => {
    const known = earlier[field];
    const twin = Array.isArray(known) ? known[place] : known;
    return isDeepStrictEqual(part, twin) ? twin : part;
  });
}

/** A shorter part is stored whole, and a shorter list of places in its call. */
const minEdited = { characters: 1000, places: 64 };
/** An agent and its helpers take turns, so a part may go on from any of the last few in its position. */
const maxCandidates = 4;

/**
 * Calls as JSON text with their secrets masked, in which a request's messages and tools are places in `parts`. A long
 * part that mostly repeats an earlier one is null there, and `edits` has its place, the earlier one's, and the edit.
 */
export function packCalls(calls: readonly Call[], secrets: Secrets = {}): string {
  const places = new Map<string, number>();
  const parts: string[] = [];
  const edits: string[] = [];
  const recent = new Map<string, { place: number; value: unknown }[]>();
  const placeOf = (part: unknown, position: string, minCharacters = minEdited.characters): number => {
    const clear = JSON.stringify(part);
    const known = places.get(clear);
    if (known !== undefined) return known;
    const place = parts.length;
    places.set(clear, place);
    // Masked before it is split into pieces, none of which might hold a whole secret.
    const text = maskJson(clear, secrets);
    parts.push(text);
    if (text.length < minCharacters) return place;
    const value: unknown = JSON.parse(text);
    const candidates = recent.get(position) ?? [];
    const [shortest] = candidates
      .map((earlier) => JSON.stringify([place, earlier.place, editOf(value, earlier.value)]))
      .sort((a, b) => a.length - b.length);
    if (shortest && shortest.length < text.length / 2) {
      edits.push(shortest);
      parts[place] = "null";
    }
    recent.set(position, [{ place, value }, ...candidates].slice(0, maxCandidates));
    return place;
  };
  const packed = calls.map((call) => {
    const request = mapParts(call.request, (part, field, place) => placeOf(part, `${field}/${place}`));
    // The lists of places would themselves grow with the square of a conversation's length.
    for (const field of contentFields) {
      const list = request[field];
      if (Array.isArray(list) && list.length > minEdited.places) request[field] = { places: placeOf(list, field, 0) };
    }
    return { ...call, request };
  });
  const rest = edits.length > 0 ? `,"edits":[${edits.join(",")}]` : "";
  return `{"calls":${maskJson(JSON.stringify(packed), secrets)},"parts":[${parts.join(",")}]${rest}}`;
}

interface Packed {
  calls: Call[];
  parts: unknown[];
  edits?: [place: number, earlier: number, edit: Edit][];
}

export function unpackCalls(text: string): Call[] {
  const { calls, parts, edits = [] }: Packed = JSON.parse(text);
  for (const [place, earlier, edit] of edits) parts[place] = edited(parts[earlier], edit);
  return calls.map((call) => {
    for (const field of contentFields) {
      const value = call.request[field];
      if (isObject(value)) call.request[field] = parts[Number(value.places)];
    }
    return { ...call, request: mapParts(call.request, (place) => parts[Number(place)]) };
  });
}
