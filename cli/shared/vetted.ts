import { supersededNotice } from "../../reports/findings/superseded.ts";
import { type Vetted, vet } from "../../runner/drafts/vet.ts";
import { Refusal } from "../../workspace/errors.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Common } from "../command.ts";
import { problemText, tell } from "../output.ts";

export async function vetDraft(options: Common, file: string): Promise<Vetted> {
  const vetted = await vet(findLab(options.lab), file, tell);
  const { protocol, contents } = vetted.frozen;
  const superseded = await supersededNotice(vetted.lab, protocol, (digest) => contents.get(digest));
  if (superseded)
    vetted.draft.warn(["parity"], "superseded", superseded, "Name the newer fixture, unless this is meant.");
  return vetted;
}

export function warningLines({ draft }: Vetted): string[] {
  return draft.warnings.map((warning) => `Warning: ${problemText(warning)}`);
}

/** Whether the sandbox is as the protocol asks, and what the probes found. */
export function probed({ parity, parityLines, broken }: Vetted): { ok: boolean; lines: string[] } {
  const lines = [...parityLines, ...broken.map((text) => `The regime guard ${text}`)];
  return { ok: parity?.ok !== false && broken.length === 0, lines };
}

/** Vets a draft, and refuses one whose stages could not start. */
export async function vetRunnable(options: Common, file: string, done: "registered" | "amended"): Promise<Vetted> {
  const vetted = await vetDraft(options, file);
  const { ok, lines } = probed(vetted);
  if (ok) return vetted;
  throw new Refusal({
    code: vetted.broken.length > 0 ? "regime-broken" : "parity-failed",
    message: lines.join("\n"),
    hint: `Nothing was ${done}: its stages could not start.`,
  });
}
