import { isTree } from "../input/json.ts";
import { holdsSecrets, isAbout, isIdentifier, isSecret } from "./leaks/names.ts";
import { suspectsIn, unquoted } from "./leaks/patterns.ts";
import { replaced } from "./leaks/spans.ts";
import { marks } from "./marks.ts";
import { maskText, shortestSecret } from "./mask.ts";

/** Replaces secrets with a mark, and remembers each, so that it is masked wherever else it turns up. */
export class Masker {
  readonly #known = new Set<string>();

  #hide(secret: string): string {
    // A password such as "postgres" is also a word, and masking every use of it would hide real differences.
    if (secret.length >= shortestSecret && !/^([A-Za-z][a-z]{1,10}|[A-Z]+(_[A-Z]+)+|\d{1,7})$/.test(secret))
      this.#known.add(secret);
    return marks.secret;
  }

  /** A variable's or a setting's value. */
  value(key: string, text: string): string {
    if (isSecret(key, text)) return this.#hide(text);
    return this.#masked(text, isIdentifier(key) && !/\s|:\/\//.test(text.trim()));
  }

  /** Free text: a command, a URL, a probe's output, a document. */
  text(text: string): string {
    return this.#masked(text, false);
  }

  #masked(text: string, isId: boolean): string {
    const suspects = suspectsIn(text).filter(({ sign }) => !isId || sign !== "randomness");
    // A random word is not remembered: it looks as random anywhere else, and there a name may show it to be an identifier.
    for (const { start, end, sign } of suspects)
      if (sign !== "randomness") this.#hide(unquoted(text.slice(start, end)));
    const masked = replaced(text, suspects, () => marks.secret);
    const present = [...this.#known].map((secret, at) => [`lab:${at}`, secret]);
    return maskText(masked, Object.fromEntries(present)).replace(/\[secret lab:\d+\]/g, marks.secret);
  }

  /** Parsed settings. `key` is the name of the value. */
  tree(node: unknown, key = ""): unknown {
    if (typeof node === "string") return this.value(key, node);
    if (typeof node === "number" || typeof node === "bigint") {
      return holdsSecrets(key) && isSecret(key, String(node)) ? this.#hide(String(node)) : node;
    }
    if (Array.isArray(node)) {
      return node.map((item, at) => {
        const before: unknown = node[at - 1];
        if (typeof item !== "string" || typeof before !== "string" || item.startsWith("--"))
          return this.tree(item, key);
        if (/^(-u|--user)$/.test(before)) return this.text(` -u ${item}`).slice(4);
        return this.tree(item, /^--?[\w-]+$/.test(before) ? before : key);
      });
    }
    if (!isTree(node)) return node;
    const label = node.name ?? node.key;
    const entries = Object.entries(node).map(([inner, item]) => {
      // As in `{ name: API_KEY, value: … }`.
      if (inner === "value" && typeof label === "string")
        return [inner, this.tree(item, holdsSecrets(key) ? key : label)];
      const inherits = holdsSecrets(key) && !isTree(item) && !isAbout(inner);
      return [this.text(inner), this.tree(item, inherits ? key : inner)];
    });
    return Object.fromEntries(entries);
  }
}
