/** Keeps the end as well as the start: an agent's answer, and a crash's cause, come last. */
export function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most / 2)}\n[… the middle is left out …]\n${text.slice(-most / 2)}`;
}
