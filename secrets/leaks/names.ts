const strong =
  /^(.*(password|passwd|passphrase|secret|apikey|token)|pass|pwd|pat|credentials?|creds|authorization|cookie)$/;
const plural = /(^| )(secrets|passwords|(api|access|auth|secret|private) (keys|tokens))$/;
const weak = /^(keys?|auth|sig|signature|salt|session|dsn|pin)$/;

/** A last word that makes the name one of a fact about a secret: `token_limit`, `PASSWORD_FILE`, `apiKeyHelper`. */
const about =
  /^(file|path|dir|env|var|name|names|url|uri|endpoint|helper|command|cmd|args|type|mode|method|provider|store|manager|user|username|host|port|region|header|prefix|format|policy|length|size|limit|budget|count|counter|usage|cost|price|threshold|window|ttl|timeout|expiry|ms|seconds|rate|k|enabled|required|id|ids|scope|scopes|model|through)$/;

/** A word before "token" or "key" that makes it a model's token or a table's key. */
const harmless =
  /(^| )(env|max|min|per|eos|bos|pad|unk|sep|cls|mask|stop|start|end|first|next|sort|primary|foreign|partition|cache|public|hot|group|input|output|memory|content|text|meta|ctrl|second|two|multi|single) (token|key|pass)( |$)/;

function wordsOf(name: string): string[] {
  return name
    .replace(/([a-z\d])([A-Z])|([A-Z])([A-Z][a-z])/g, "$1$3 $2$4")
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter(Boolean);
}

export function isAbout(name: string): boolean {
  return about.test(wordsOf(name).at(-1) ?? "");
}

/** How far a name says that its value is a secret. Under a `maybe`, such as `auth`, the value must look like one too. */
export function secrecyOf(name: string): "yes" | "maybe" | "no" {
  const words = wordsOf(name);
  const phrase = words.join(" ");
  if (name === "PWD" || isAbout(name) || harmless.test(phrase)) return "no";
  if (words.some((word) => strong.test(word)) || plural.test(phrase) || / key( |$)/.test(phrase)) return "yes";
  return words.some((word) => weak.test(word)) ? "maybe" : "no";
}

/** Whether what is listed under this name is secret too, as under `api_keys`, and not under `secret-santa`. */
export function holdsSecrets(name: string): boolean {
  const words = wordsOf(name);
  return (
    secrecyOf(name) === "yes" &&
    (strong.test(words.at(-1) ?? "") || /^(keys?|tokens|secrets|passwords)$/.test(words.at(-1) ?? ""))
  );
}

/** Says where a secret is, or that there is none: `${API_KEY}`, `<your key>`, `./token.txt`, `false`. */
const standIn =
  /^(?:(?:Bearer|Basic|token) )?(?:\$[A-Z_][A-Z_\d]*|\$[a-z_]+|\$\d|\$\{(?:env:|input:)?\w+(?::?-)?\}|\$\(.*|\$?\{\{.*|\[secret\b.*|\{\w+\}|<[^>]*>?|%\w+%|(?:os\.environ|process\.env)\b.*|(?:\.{1,2}|~)\/.*|[Tt]rue|[Ff]alse|null|[Nn]one|Bearer|Basic|\.{3}|\*+|)$/;

export function isSecret(name: string, value: string): boolean {
  const secrecy = secrecyOf(name);
  if (secrecy === "no" || standIn.test(value.trim())) return false;
  return (
    secrecy === "yes" || /^[^\s:]+:[^\s/]+$/.test(value) || (/^[\w+/=%-]{12,}$/.test(value) && /\d|=$/.test(value))
  );
}

const identifies =
  /^(ids?|uuid|guid|arn|index|sha|hash|digest|checksum|etag|commit|rev|revision|version|model|deployment)$/;

/** Whether a name says that its value tells one thing from another, as `ASSISTANT_ID` does and `SESSION_ID` does not. */
export function isIdentifier(name: string): boolean {
  const words = wordsOf(name);
  const saysSecret = (word: string): boolean => strong.test(word) || weak.test(word) || plural.test(word);
  return identifies.test(words.at(-1) ?? "") && !words.some(saysSecret);
}
