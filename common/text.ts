/** Shows control characters in place of obeying them: a subject's output must not drive a terminal. */
export function printable(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) =>
    character === "\r" ? "\\r" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** "1 trial", "2 trials". */
export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

export function capitalised(text: string): string {
  return text.replace(/^[a-z]/, (letter) => letter.toUpperCase());
}

/** "a", "a and b", "a, b and c". */
export function listText(items: readonly string[]): string {
  return [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" and ");
}

export function oneLine(text: string, most = 80): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > most ? `${line.slice(0, most - 1)}…` : line;
}

export function quoted(text: string): string {
  return `"${oneLine(text)}"`;
}

/** The first few, in quotes. */
export function listed(names: readonly string[], most = 12): string {
  const more = names.length > most ? ` and ${names.length - most} more` : "";
  return `${names.slice(0, most).map(quoted).join(", ")}${more}`;
}

/** A pattern that matches just this text. */
export function literalPattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The text as one word of a shell's command. */
export function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Its runs of letters and digits, in lower case. */
export function wordsIn(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Takes off a Markdown code fence, but only one around the whole text: one amid prose may be a quotation. */
export function unfenced(text: string): string {
  const whole = text.trim();
  const [opening, fence] = /^(`{3,}|~{3,})(?:[ \t]*[a-z][\w+#.-]*[ \t]*\r?\n|json)?/i.exec(whole) ?? [];
  if (!opening || !fence || !whole.endsWith(fence)) return text;
  const inner = whole.slice(opening.length, -fence.length);
  return inner.split("\n").some((line) => line.trimStart().startsWith(fence)) ? text : inner;
}
