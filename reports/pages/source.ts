import { relative } from "node:path";
import { type Handoff, handoffs } from "../../archive/handoffs/handoffs.ts";
import { LabError, type Problem } from "../../common/errors.ts";
import type { FieldCheck } from "../../field/check.ts";
import { fieldChecks } from "../../field/checks.ts";
import type { Lab } from "../../lab/lab.ts";
import { readEnding } from "../../studies/status.ts";
import { type HtmlContent, html } from "./html.ts";
import { badge, type Section } from "./parts.ts";

type Read<T> = { value: T; damage?: undefined } | { value?: undefined; damage: string };

/** `isOutdated`: its study was amended, and no tick has yet revised or withdrawn it. */
export type ListedHandoff = Handoff & { isOutdated: boolean };

/** A lab as its pages read it: what is damaged is shown as such, and stops nothing else. */
export class Source {
  readonly lab: Lab;
  #checks?: Read<FieldCheck[]>;
  #handoffs?: Read<ListedHandoff[]>;
  readonly #damaged = new Map<string, Problem>();

  constructor(lab: Lab) {
    this.lab = lab;
  }

  get damaged(): Problem[] {
    return [...this.#damaged.values()];
  }

  /** Notes an error as damage, and words it. A bug is thrown on. */
  damage(error: unknown): string {
    if (!(error instanceof LabError)) throw error;
    const { at, message } = error.problem;
    const words = `${at ? `${relative(this.lab, at.file)}: ` : ""}${message}`;
    this.#damaged.set(words, error.problem);
    return words;
  }

  /** Those of one study, or all. */
  checks(study?: string): Read<FieldCheck[]> {
    this.#checks ??= this.read(fieldChecks);
    return only(study, this.#checks);
  }

  handoffs(study?: string): Read<ListedHandoff[]> {
    this.#handoffs ??= this.read((lab) =>
      handoffs(lab).map((each) => ({ ...each, isOutdated: readEnding(lab, each.study)?.protocol !== each.protocol })),
    );
    return only(study, this.#handoffs);
  }

  read<T>(read: (lab: Lab) => T): Read<T> {
    try {
      return { value: read(this.lab) };
    } catch (error) {
      return { damage: this.damage(error) };
    }
  }
}

function only<T extends { study: string }>(study: string | undefined, read: Read<T[]>): Read<T[]> {
  return study && read.value ? { value: read.value.filter((each) => each.study === study) } : read;
}

/** No section, where there is nothing to show. */
export function sectionOf<T>(title: string, read: Read<T>, show: (value: T) => HtmlContent): Section[] {
  const body = read.damage === undefined ? show(read.value) : html`<p>${badge("damaged")} ${read.damage}</p>`;
  return body ? [{ title, body }] : [];
}
