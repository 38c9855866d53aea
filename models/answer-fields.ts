const maxCharacters = 1000;

/** A field of a model's answer as one bounded line. Empty if it is not text. */
export function lineOf(value: unknown): string {
  const characters = [...(typeof value === "string" ? value : "").replace(/\s+/g, " ").trim()];
  return characters.slice(0, maxCharacters).join("") + (characters.length > maxCharacters ? "…" : "");
}

/** Whether the words could be a reason, and are not a filler such as "none" or "n/a". */
export function isReason(words: string): boolean {
  return (words.match(/\p{L}/gu) ?? []).length >= 16;
}

/** The name that a model meant, whatever its letter case or quotation marks. */
export function named(value: unknown, names: readonly string[]): string | undefined {
  const typed = lineOf(value);
  const bare = typed.replace(/^["'`]|["'`]$/g, "").toLowerCase();
  return names.find((name) => name === typed) ?? names.find((name) => name.toLowerCase() === bare);
}
