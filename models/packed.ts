import type { Call, Json } from "./call.ts";
import { contentFields } from "./content.ts";

/** An agent sends its whole conversation with every call. This keeps one copy of each message and tool. */
export class Parts {
  readonly values: unknown[] = [];
  readonly #places = new Map<string, number>();

  placeOf(part: unknown): number {
    const text = JSON.stringify(part);
    const place = this.#places.get(text) ?? this.values.push(part) - 1;
    this.#places.set(text, place);
    return place;
  }

  /** An equal request that shares its parts with earlier ones. */
  share(request: Json): Json {
    return mapParts(request, (part) => this.values[this.placeOf(part)]);
  }
}

function mapParts(request: Json, change: (part: unknown) => unknown): Json {
  const changed = { ...request };
  for (const field of contentFields) {
    const value = request[field];
    if (value !== undefined) changed[field] = Array.isArray(value) ? value.map(change) : change(value);
  }
  return changed;
}

/** Calls as JSON text, in which a request's messages and tools are places in `parts`. */
export function packCalls(calls: readonly Call[]): string {
  const parts = new Parts();
  const packed = calls.map((call) => ({ ...call, request: mapParts(call.request, (part) => parts.placeOf(part)) }));
  return JSON.stringify({ calls: packed, parts: parts.values });
}

export function unpackCalls(text: string): Call[] {
  const { calls, parts }: { calls: Call[]; parts: unknown[] } = JSON.parse(text);
  return calls.map((call) => ({ ...call, request: mapParts(call.request, (place) => parts[Number(place)]) }));
}
