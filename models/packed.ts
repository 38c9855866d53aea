import { isDeepStrictEqual } from "node:util";
import type { Json } from "../input/json.ts";
import type { Call } from "./call.ts";
import { contentFields } from "./content.ts";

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

/** Calls as JSON text, in which a request's messages and tools are places in `parts`. */
export function packCalls(calls: readonly Call[]): string {
  const places = new Map<string, number>();
  const placeOf = (part: unknown): number => {
    const text = JSON.stringify(part);
    const place = places.get(text) ?? places.size;
    places.set(text, place);
    return place;
  };
  const packed = calls.map((call) => ({ ...call, request: mapParts(call.request, placeOf) }));
  return `{"calls":${JSON.stringify(packed)},"parts":[${[...places.keys()].join(",")}]}`;
}

export function unpackCalls(text: string): Call[] {
  const { calls, parts }: { calls: Call[]; parts: unknown[] } = JSON.parse(text);
  return calls.map((call) => ({ ...call, request: mapParts(call.request, (place) => parts[Number(place)]) }));
}
