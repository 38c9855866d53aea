import { Refusal } from "../../common/errors.ts";
import { findLab } from "../../lab/lab.ts";
import { supersededNotice } from "../../reports/findings/superseded.ts";
import { type CheckedDraft, checkDraft } from "../../runner/check/check.ts";
import type { Common } from "../command.ts";
import { problemText, tell } from "../output.ts";

export async function checkFile(options: Common, file: string): Promise<CheckedDraft> {
  const checked = await checkDraft(findLab(options.lab), file, tell);
  const { protocol, contents } = checked.frozen;
  const superseded = await supersededNotice(checked.lab, protocol, (digest) => contents.get(digest));
  if (superseded)
    checked.draft.warn(["parity"], "superseded", superseded, "Name the newer fixture, unless this is meant.");
  return checked;
}

export function warningLines({ draft }: CheckedDraft): string[] {
  return draft.warnings.map((warning) => `Warning: ${problemText(warning)}`);
}

/** Whether the sandbox is as the protocol asks, and what the probes found. */
export function probed({ parity, parityLines, broken }: CheckedDraft): { ok: boolean; lines: string[] } {
  const lines = [...parityLines, ...broken.map((text) => `The regime guard ${text}`)];
  return { ok: parity?.ok !== false && broken.length === 0, lines };
}

/** Checks a draft, and refuses one whose stages could not start. */
export async function checkRunnable(
  options: Common,
  file: string,
  done: "registered" | "amended",
): Promise<CheckedDraft> {
  const checked = await checkFile(options, file);
  const { ok, lines } = probed(checked);
  if (ok) return checked;
  throw new Refusal({
    code: checked.broken.length > 0 ? "regime-broken" : "parity-failed",
    message: lines.join("\n"),
    hint: `Nothing was ${done}: its stages could not start.`,
  });
}
