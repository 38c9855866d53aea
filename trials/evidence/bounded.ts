import { cut } from "../../secrets/leaks/cut.ts";

/** About `most` characters of a masked text, from both ends. No cut leaves half of a word that may be a secret. */
export function bounded(text: string, most: number): string {
  if (text.length <= most) return text;
  const half = Math.floor(most / 2);
  const [start, end] = [cut(text.slice(0, most), half), cut(text.slice(-most), 0, half)];
  return `${start}\n[… about ${text.length - most} characters are left out …]\n${end}`;
}
