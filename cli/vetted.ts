import { type Vetted, vet } from "../runner/drafts/vet.ts";
import { supersededNotice } from "../runner/superseded.ts";
import { findLab } from "../workspace/lab.ts";
import type { Common } from "./command.ts";
import { problemText, tell } from "./output.ts";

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
