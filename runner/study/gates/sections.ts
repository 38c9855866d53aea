import { isObject } from "../../../input/json.ts";
import type { LeakGuard } from "../../../secrets/leaks/guard.ts";

/** One part of what a model is shown. It may have `share` parts of the room, and whatever earlier ones left. */
export interface PromptSection {
  name: string;
  share: number;
  value: unknown;
}

interface Fitted {
  /** One JSON object, so that no file or output can pose as a part of the question. */
  prompt: string;
  /** The names of the sections that were cut. */
  cut: string[];
}

/** The longest text and the longest list, from the most generous down. */
const limits = [
  [32_000, 200],
  [12_000, 100],
  [5000, 60],
  [2500, 40],
  [1200, 30],
  [1200, 16],
  [600, 16],
  [600, 8],
  [300, 8],
  [300, 4],
  [120, 3],
  [60, 1],
] as const;

/** The end is kept too, because an answer or an error is often there. */
function clipped(text: string, most: number, length = text.length): string {
  if (text.length <= most) return text;
  const ends = [text.slice(0, most / 2), text.slice(-most / 2)];
  // A cut may fall inside a character, and providers refuse half of one.
  return Buffer.from(ends.join(`[… ${Math.max(length, text.length) - most} characters cut …]`)).toString();
}

/** The sections in about `room` characters, with secrets masked, and each cut marked where it was made. */
export function fitSections(sections: readonly PromptSection[], room: number, guard: LeakGuard): Fitted {
  const masked = new Map<string, string>();
  const mask = (text: string): string => {
    // Masked before it is cut to size, so that no cut leaves half a secret in what is sent.
    const known = masked.get(text) ?? guard.mask(clipped(text, 2 * limits[0][0]));
    masked.set(text, known);
    return known;
  };

  const shortened = (
    whole: unknown,
    [characters, items]: (typeof limits)[number],
  ): { text: string; isCut: boolean } => {
    let isCut = false;
    const text = JSON.stringify(whole, (key, value: unknown) => {
      if (typeof value === "string") {
        // An id must come back as it went.
        if (key === "id") return value;
        isCut ||= mask(value).length > characters;
        return clipped(mask(value), characters, value.length);
      }
      const entries = isObject(value) ? Object.entries(value) : [];
      const most = Math.max(items, 30);
      if (entries.length > most) {
        isCut = true;
        return { ...Object.fromEntries(entries.slice(0, most)), "…": `${entries.length - most} more cut` };
      }
      if (!Array.isArray(value) || value.length <= items) return value;
      isCut = true;
      return [...value.slice(0, items), `[… ${value.length - items} more cut]`];
    });
    return { text, isCut };
  };

  const parts: string[] = [];
  const cut: string[] = [];
  let left = room;
  for (const [at, { name, share, value }] of sections.entries()) {
    const own = (left * share) / sections.slice(at).reduce((sum, each) => sum + each.share, 0);
    let fitted = { text: '"[… all cut]"', isCut: true };
    for (const limit of limits) {
      const tried = shortened(value, limit);
      if (tried.text.length > own) continue;
      fitted = tried;
      break;
    }
    if (fitted.isCut) cut.push(name);
    parts.push(`"${name}":${fitted.text}`);
    left -= fitted.text.length;
  }
  return { prompt: `{${parts.join(",\n")}}`, cut };
}
