import { digestOf, hexOf } from "../../lab/storage/digest.ts";
import type { LeakGuard } from "../../secrets/leaks/guard.ts";
import { serialised } from "./html.ts";
import { documentOf, type Page } from "./page.ts";

/** Turns pages into text that may leave the lab, and keeps count of what it took out. */
export class Printer {
  /** The kinds of leak that were withheld, for each page that had any. */
  readonly withheld: { in: string; kinds: string[] }[] = [];
  readonly #guard: LeakGuard;

  constructor(guard: LeakGuard) {
    this.#guard = guard;
  }

  /** The name of a study's page. An id that is no plain word, or gives something away, is replaced by its hash. */
  nameOf(id: string): string {
    const name = `study-${id}.html`;
    const isFit = /^[\w.-]{1,120}$/.test(id) && this.#guard.leaks(id, `report/${name}`).length === 0;
    return isFit ? name : `study-${hexOf(digestOf(id)).slice(0, 16)}.html`;
  }

  /** A page that stands alone has its `name` only for the allow-list's sake. */
  print(page: Page, name: string, place: "site" | "alone"): string {
    const where = `report/${name}`;
    const redacted = new Map<string, string>();
    const kinds = new Set<string>();
    const text = serialised(documentOf(page, place === "site" ? name : undefined), (raw) => {
      const known = redacted.get(raw);
      if (known !== undefined) return known;
      const safe = this.#guard.redact(raw, where);
      if (safe !== raw) for (const { kind } of this.#guard.leaks(raw, where)) kinds.add(kind);
      redacted.set(raw, safe);
      return safe;
    });
    if (kinds.size > 0) this.withheld.push({ in: where, kinds: [...kinds].sort() });
    return text;
  }
}
