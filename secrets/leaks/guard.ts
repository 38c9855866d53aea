import picomatch from "picomatch";
import { Refusal } from "../../common/errors.ts";
import { headerVariables } from "../../lab/settings/models.ts";
import type { LeakKind } from "../../lab/settings/outbound.ts";
import { maskText, type Secrets, shortestSecret } from "../mask.ts";
import { holdsSecrets, isSecret } from "./names.ts";
import { type Suspect, suspectsIn } from "./patterns.ts";
import { homePaths, hostNames, privateAddresses } from "./places.ts";
import { scan } from "./scanner.ts";
import { joined, replaced, type Span, spansOf } from "./spans.ts";

export interface Leak {
  kind: LeakKind;
  /** The file or page. */
  in: string;
  line: number;
  /** In words that can be sent anywhere. */
  what: string;
  /** The leak itself, unless it is a secret. For the terminal only. */
  text?: string;
}

interface Found extends Span {
  kind: LeakKind;
  what: string;
  text: string;
}

/** The part of the settings that the guard reads. */
interface Guarded {
  models: Record<string, { key_env?: string; headers?: Record<string, string> }>;
  notify?: { webhook_env?: string };
  workers?: string | { password_env?: string };
  leaks?: { hosts?: string[]; allow?: { text?: string; kind?: LeakKind; in?: string }[] };
}

/** Finds and masks what must not leave a lab. Make one, and use it for many texts. */
export class LeakGuard {
  readonly #known: Secrets;
  readonly #hosts: string[];
  readonly #allowances: ((found: Found, where: string) => boolean)[];

  /** `secrets` are a protocol's. The lab's keys are known anyway, as is any variable that is named like a secret. */
  constructor({ models, notify, workers, leaks }: Guarded, secrets: Secrets = {}) {
    const queue = typeof workers === "object" ? workers.password_env : undefined;
    const keys = [
      ...Object.values(models).flatMap((model) => [model.key_env, ...headerVariables(model)]),
      notify?.webhook_env,
      queue,
    ];
    const variables = Object.entries(process.env).flatMap(([name, value = ""]) => {
      // Under a name that is only a guess, a plain word or a path is more likely no secret.
      const seemsOne = holdsSecrets(name) && isSecret(name, value) && /^(?!\/)(?=.*\d).{12}/s.test(value);
      return keys.includes(name) || seemsOne ? [[name, value]] : [];
    });
    this.#known = { ...Object.fromEntries(variables), ...secrets };
    this.#hosts = leaks?.hosts ?? [];
    this.#allowances = (leaks?.allow ?? []).map(({ text, kind, in: glob }) => {
      const covers =
        glob === undefined ? () => true : picomatch([glob, `${glob.replace(/\/$/, "")}/**`], { dot: true });
      return (found, where) =>
        (kind ?? found.kind) === found.kind &&
        (text ?? found.text).toLowerCase() === found.text.toLowerCase() &&
        covers(where);
    });
  }

  /** Replaces each secret with `[secret]`. It errs towards masking, and no allowance applies. */
  mask(text: string): string {
    const rest = maskText(text, this.#known);
    const spans = views(rest).flatMap((view): Span[] => [...suspectsIn(view), ...scan(view)]);
    return replaced(rest, spans, () => "[secret]");
  }

  /** The leaks that the allow-list does not cover. `where` names the text, as a path that `in` can match. */
  leaks(text: string, where: string): Leak[] {
    const { rest, found } = this.#find(text, where);
    let [line, done] = [1, 0];
    return found.map(({ kind, what, start, text: leaked }) => {
      line += rest.slice(done, start).split("\n").length - 1;
      done = start;
      return { kind, in: where, line, what, ...(kind !== "secret" && { text: leaked }) };
    });
  }

  /** A secret that the caller found by what it knows of the file, unless the allow-list covers secrets there. */
  reported(what: string, where: string): Leak[] {
    const found: Found = { kind: "secret", what, text: "", start: 0, end: 0 };
    return this.#allowances.some((allows) => allows(found, where))
      ? []
      : [{ kind: "secret", in: where, line: 1, what }];
  }

  /** The text with each leak replaced by its kind, such as `[host]`. */
  redact(text: string, where: string): string {
    const { rest, found } = this.#find(text, where);
    return replaced(rest, found, ({ kind }) => `[${kind}]`).replace(knownMark, (_, name) => this.#known[name] ?? "");
  }

  #find(text: string, where: string): { rest: string; found: Found[] } {
    const marked = Object.entries(this.#known).map(([name, value]) => [`\0${name}`, value]);
    const rest = maskText(text, Object.fromEntries(marked));
    const as = (kind: LeakKind, what: string, { start, end }: Span): Found => {
      return { kind, what, start, end, text: rest.slice(start, end) };
    };
    const known = spansOf(rest, knownMark).map((span) => {
      const name = rest.slice(span.start, span.end).replace(knownMark, "$1");
      return { ...as("secret", `the value of ${name}`, span), text: this.#known[name] ?? "" };
    });
    const seen = views(rest).flatMap((view) => [
      ...scan(view).map((span) => as("secret", `a secret (secretlint's rule ${span.rule})`, span)),
      ...suspectsIn(view)
        .filter((suspect) => isSure(view, suspect))
        .map((span) => as("secret", span.sign === "form" ? "a key or token" : "a value named as a secret", span)),
      ...homePaths(view).map((span) => as("home-path", "a home path", span)),
      ...privateAddresses(view).map((span) => as("private-address", "a private address", span)),
      ...hostNames(view, this.#hosts).map((span) => as("host", "a listed host name", span)),
    ]);
    const open = [...known, ...seen].filter((found) => !this.#allowances.some((allows) => allows(found, where)));
    // A host or a path that runs into a secret is joined to it, so that its text is not shown.
    const secrets = joined(open.filter(({ kind }) => kind === "secret"));
    const found = joined(open).map((one): Found => {
      if (one.kind === "secret" || !secrets.some(({ start }) => start >= one.start && start < one.end)) return one;
      return { ...one, kind: "secret", what: "a secret" };
    });
    return { rest, found };
  }
}

/** Whether a suspect is sure enough to count as a leak. A false alarm costs nothing where text is masked, but here it stops a hand-off or a push. */
function isSure(text: string, { sign, start, end }: Suspect): boolean {
  if (sign !== "name") return sign === "form";
  const isTypeOrVariable = /^[:=] [A-Za-z_]+[,;)]$/.test(text.slice(Math.max(0, start - 2), end + 1));
  const isVersion = /^[<>=^~]*\d+\.\d+\.\d+\b/.test(text.slice(start, end));
  return end - start >= shortestSecret && !isTypeOrVariable && !isVersion;
}

const knownMark = /\[secret \0([^\]]*)\]/g;

/** The text, and also the text with its escapes blanked: in `\n10.0.0.5` the address starts a word. */
function views(text: string): string[] {
  const blanked = text
    .replace(/\\[nrt]/g, " \n")
    .replace(/(?:\\u001b|\p{Cc})\[[\d;]*m|%(?:2[0F]|3[AD]|40)/giu, (found) => " ".repeat(found.length));
  return blanked === text ? [text] : [text, blanked];
}

/** A line for each kind in each file, and secrets first, so that a thousand home paths can't hide one key. */
export function leakLines(leaks: readonly Leak[], most = 20): string[] {
  const groups = new Map<string, { first: Leak; more: number }>();
  for (const leak of leaks.toSorted((a, b) => Number(b.kind === "secret") - Number(a.kind === "secret"))) {
    const key = `${leak.kind} ${leak.in}`;
    const { first = leak, more = -1 } = groups.get(key) ?? {};
    groups.set(key, { first, more: more + 1 });
  }
  const lines = [...groups.values()].map(
    ({ first: { in: where, line, what, text }, more }) =>
      `${where}:${line}: ${what}${text ? `, ${text}` : ""}${more > 0 ? ` (and ${more} more there)` : ""}`,
  );
  return lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : lines;
}

/** The folder to suggest for an allowance: no deeper than a study's or a task's own, and never above the lab. */
function folderOf(where: string): string {
  return where.startsWith("..") ? where : (/^[^/]+(?:\/[^/]+)?(?=\/)/.exec(where)?.[0] ?? where);
}

/** Allow-list entries that would cover the leaks. None is offered for a secret. */
function allowancesFor(leaks: readonly Leak[]): string[] {
  const entries = leaks
    .filter(({ kind }) => kind !== "secret")
    .map(({ kind, in: where }) => `  - { kind: ${kind}, in: ${JSON.stringify(folderOf(where))}, reason: }`);
  return [...new Set(entries)].slice(0, 10);
}

/** `stopped` says what did not happen, such as "The report was not written". */
export function leakRefusal(stopped: string, leaks: readonly Leak[]): Refusal {
  return new Refusal({
    code: "leak",
    message: [`${stopped}, because of what it would give away:`, ...leakLines(leaks)].join("\n  "),
    hint: [
      "If that may be seen, list it in lab.yaml under `leaks.allow`, with its `text` (or its `kind` and the path that it is `in`) and a `reason`.",
      ...allowancesFor(leaks),
    ].join("\n  "),
  });
}
