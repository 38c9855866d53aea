/** Secrets' values by name. */
export type Secrets = Readonly<Record<string, string>>;

/** Masking a shorter value would garble ordinary output. */
export const shortestSecret = 6;

/** A value as programs print it: plain, in JSON, in a URL, in Base64. */
function spellings(value: string): string[] {
  const plain = value.trim();
  const base64 = Buffer.from(plain).toString("base64");
  // The last group of Base64 depends on what follows the value.
  const forms = [
    value,
    plain,
    JSON.stringify(plain).slice(1, -1),
    encodeURIComponent(plain),
    base64,
    base64.slice(0, -4),
  ];
  return [...new Set(forms)].filter((form) => form.length >= shortestSecret);
}

/** Replaces each secret with `[secret NAME]`, and leaves every other byte as it is. */
export function mask(content: Buffer, secrets: Secrets): Buffer {
  const found = Object.entries(secrets)
    .flatMap(([name, value]) => spellings(value).map((form) => ({ name, form })))
    .filter(({ form }) => content.includes(form))
    .sort((a, b) => b.form.length - a.form.length);
  if (found.length === 0) return content;
  let text = content.toString("latin1");
  for (const { name, form } of found) text = text.split(Buffer.from(form).toString("latin1")).join(`[secret ${name}]`);
  return Buffer.from(text, "latin1");
}

export function maskText(text: string, secrets: Secrets): string {
  return mask(Buffer.from(text), secrets).toString();
}

/** The name of a secret that the content holds. */
export function secretIn(content: Buffer, secrets: Secrets): string | undefined {
  return Object.entries(secrets).find(([, value]) => spellings(value).some((form) => content.includes(form)))?.[0];
}
