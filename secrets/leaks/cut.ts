import { suspectsIn } from "./patterns.ts";
import { replaced } from "./spans.ts";

/** What keys, addresses and paths are made of: ASCII, less spaces and quotation marks. */
const word = /[!#-&(-~]/;

/**
 * About the first `start` and the last `end` characters of a text that may later leave the lab. The guard can't tell
 * half a secret or half a host's name, so what looks secret is masked first, and no word is cut in two.
 */
export function cut(text: string, start: number, end = 0): string {
  if (text.length <= start + end) return text;
  const safe = replaced(text, suspectsIn(text), () => "[secret]");
  if (safe.length <= start + end) return safe;
  const splits = (at: number): boolean =>
    /[\udc00-\udfff]/.test(safe.charAt(at)) || (word.test(safe.charAt(at - 1)) && word.test(safe.charAt(at)));
  let [to, from] = [start, safe.length - end];
  while (splits(to)) to--;
  while (splits(from)) from++;
  return `${safe.slice(0, to).trimEnd()} … ${safe.slice(from).trimStart()}`.trim();
}
