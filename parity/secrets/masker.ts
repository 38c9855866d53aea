import { maskText, shortestSecret } from "../../workspace/secrets.ts";
import { isTree, marks } from "../facts.ts";
import { holdsSecrets, isAbout, isIdentifier, isSecret, secrecyOf } from "./names.ts";

/** Credentials that announce themselves. */
const issued = new RegExp(
  [
    "-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----[^]*?(?:-----END [A-Z ]*-----|$)",
    String.raw`\b(?:sk|rk|xox[a-z]|xapp|glpat|pypi|xai|pplx|tvly)-(?=[\w-]{0,200}[\dA-Z])[\w-]{16,}`,
    String.raw`\b(?:gh[pousr]|github_pat|[sr]k_(?:live|test)|whsec|hf|npm|gsk|r8|lin_api|ntn|sbp|lsv2|dop_v1)_(?=\w{0,200}[\dA-Z])\w{16,}`,
    String.raw`\b(?:AKIA|ASIA)[A-Z\d]{16}\b`,
    String.raw`\b(?:AIza|ya29\.)[\w-]{30,}`,
    String.raw`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`,
    String.raw`(?<=hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{16,}`,
    String.raw`(?<=\b(?:[Bb]earer|Basic) )(?=[\w.~+/-]{0,200}[\d=]|[\w.~+/-]{20})[\w.~+/-]{8,}=*`,
  ].join("|"),
  "g",
);

const value = String.raw`(?<value>\\"[^"\n]*\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^\s"'\x60&]+)`;
const name = String.raw`(?<![\w.-])(?<name>[\w.-]{1,80})`;

/** Ways to give a value under a name. Each ends in the value; one with no `name` is for passwords alone. */
const named = [
  String.raw`(?<=\b(?:[Aa]uthorization|AUTHORIZATION|[Cc]ookie): ?(?:[A-Za-z]+ )?)(?<value>[^\s"'\x60\\]+(?:; [^\s"'\x60\\]+)*)(?=$|["'\x60\\])`,
  String.raw`(?<=:\/\/[^\s/:@"']{0,200}:)(?<value>(?!\d+[/?])[^\s"']{1,200})(?=@[\w[$])`,
  String.raw`(?<=:\/\/)(?<value>[\w-]{16,})(?=@)`,
  String.raw`(?<=\s(?:-u|--user)[ =]["']?[^\s:"']{1,80}:)(?<value>(?!\d+\s)[^\s"']+)`,
  String.raw`(?<=\b(?:mysql\w*|mariadb)\b.{0,200} -p|\bsshpass -p ?|\bredis-cli\b.{0,200} -a |\blogin \S{1,80}\s{1,9}password )${value}`,
].map((source) => new RegExp(source, "gm"));
const quoted = String.raw`(?<value>"(?:[^"\\\n]|\\.)*"|'[^'\n]*')`;

/** Ways in which programs, Dockerfiles and XML put a name and its value apart. */
const declared = [
  String.raw`\[["']${name}["']\][ \t]*=[ \t]*${quoted}`,
  String.raw`${name}(?:\??:[ \t]*[\w.&'[\]<>|? ]{1,60}?| string)[ \t]*=[ \t]*(?:(?:Field|SecretStr)\((?:default=)?)?${quoted}`,
  String.raw`(?:[Ee]nv|get|setdefault|fetch|Property|OrDefault|Variable|Header|define)\(\s*["']${name}["'],\s*(?:default ?= ?)?${quoted}`,
  String.raw`${name}(?:["'][)\]])?[ \t]+(?:\|\||\?\?|or)[ \t]+${quoted}`,
  String.raw`^[ \t]*(?:ENV|[Ss]et[Ee]nv)[ \t]+${name}[ \t]+(?<value>[^\s=].*?)[ \t]*$`,
  String.raw`<(?:\w+:)?${name}(?:\s[^<>]{0,200})?>\s*(?:<!\[CDATA\[)?(?<value>[^<\s][^<]{0,4000}?)(?:\]\]>)?\s*</`,
  String.raw`\b(?:key|name)=["']${name}["'][^<>]{0,200}?\svalue=${quoted}`,
  String.raw`\svalue=${quoted}[^<>]{0,200}?\s(?:key|name)=["']${name}["']`,
  String.raw`\b(?:key|name)=["']${name}["'][^<>]{0,200}>(?:\s*<value>)?(?<value>[^<\s][^<\n]*)</`,
  String.raw`<(?:key|name)>${name}</\w+>\s*<(?:string|value)>(?<value>[^<]+)</`,
].map((source) => new RegExp(source, "dgm"));
/** The name that the text which follows stands under. */
const lastName = new RegExp(
  String.raw`${name}(?:\\?["']?\]?(?:: ?\w+ )?[ \t]*[:=,>][ \t]*|["'] value=|[ \t]+)\\?["']?$`,
);
const assigned = new RegExp(String.raw`${name}(?<sign>\\?["']?[ \t]*(?::=|[:=])[ \t]*|[ \t]+)`, "g");
const valueHere = new RegExp(value, "y");

/** Not a value at all: a call, a member, a type, a variable such as `api_key`, or the start of a block. */
const code =
  /^(?:[A-Za-z_][\w.]*[([<]|\d{1,3}$|[([{]|--|[=|>-]+$|(?:[A-Za-z_]+\??\.)+[A-Za-z_]+$|(?:str|[Ss]tring|SecretStr|bytes|int|number|bool|boolean|async|await|new|undefined)$|(?:[a-z]+_)*(?:key|token)$|[a-z]+(?:Key|Token)$)/;

/** Drawn at random, by the look of it: both cases and digits, changing often. Names and commit hashes are not. */
function looksRandom(word: string): boolean {
  return (word.match(/[A-Za-z\d]{20,}/g) ?? []).some((run) => {
    const turns = run.match(/[A-Z][a-z]{2,}|[A-Z]+|[a-z]+|\d+/g)?.length ?? 0;
    return /[a-z]/.test(run) && /[A-Z]/.test(run) && /\d/.test(run) && turns > run.length * 0.35;
  });
}

function unquoted(typed: string): string {
  return /^(\\?["'])(.*)\1$/.exec(typed)?.[2] ?? typed;
}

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
    let masked = text.replace(issued, (secret) => this.#hide(secret));
    for (const pattern of named) {
      masked = masked.replace(pattern, (typed) =>
        isSecret("password", unquoted(typed)) ? this.#hide(unquoted(typed)) : typed,
      );
    }
    for (const pattern of declared) masked = this.#declarations(masked, pattern);
    masked = this.#assignments(masked).replace(/[\w+=-]{20,}(?:\/[\w+=-]+)*/g, (word, at: number, all: string) => {
      if (isId || !looksRandom(word)) return word;
      const own = /^[\w-]+=(?=[^=])/.exec(word)?.[0] ?? "";
      const before = all.slice(Math.max(0, at - 120), at) + own;
      if (isIdentifier(lastName.exec(before)?.groups?.name ?? "") && !looksRandom(own)) return word;
      // Not remembered: it looks as random anywhere else, and there a name may show it to be an identifier.
      return marks.secret;
    });
    const present = [...this.#known].map((secret, at) => [`lab:${at}`, secret]);
    return maskText(masked, Object.fromEntries(present)).replace(/\[secret lab:\d+\]/g, marks.secret);
  }

  #declarations(text: string, pattern: RegExp): string {
    let [masked, done] = ["", 0];
    for (const { groups: { name = "", value = "" } = {}, indices } of text.matchAll(pattern)) {
      const secret = unquoted(value);
      if (!isSecret(name, secret)) continue;
      const at = (indices?.groups?.value?.[0] ?? 0) + (value.length - secret.length) / 2;
      masked += text.slice(done, at) + this.#hide(secret);
      done = at + secret.length;
    }
    return masked + text.slice(done);
  }

  /** `NAME=value`, `"name": "value"`, `Name: value` and `--name value`. */
  #assignments(text: string): string {
    let [masked, done] = ["", 0];
    for (const match of text.matchAll(assigned)) {
      const { name = "", sign = "" } = match.groups ?? {};
      const start = match.index + match[0].length;
      if (start < done || secrecyOf(name) === "no" || (!sign.trim() && !name.startsWith("--"))) continue;
      valueHere.lastIndex = start;
      const typed = valueHere.exec(text)?.[0] ?? "";
      const bare = unquoted(typed) === typed;
      const secret = bare ? typed.replace(/[,;)\\]+$/, "") : unquoted(typed);
      const isCode = bare && code.test(secret);
      const isProse = bare && sign.includes(":") && /^[A-Za-z]+[.,]? +[A-Za-z]/.test(text.slice(start, start + 80));
      const isTag = sign.includes(":") && /^!!?[A-Za-z]+ +[^\s#]/.test(text.slice(start, start + 80));
      if (isCode || isProse || isTag || !isSecret(name, secret)) continue;
      const at = start + typed.indexOf(secret);
      masked += text.slice(done, at) + this.#hide(secret);
      done = at + secret.length;
    }
    return masked + text.slice(done);
  }

  /** Parsed settings. `key` is the name that the value stands under. */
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
