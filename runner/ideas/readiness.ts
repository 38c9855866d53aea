import { readFileSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Archive } from "../../archive/ideas/archive.ts";
import { isPast } from "../../archive/ideas/idea.ts";
import { Ledger } from "../../models/ledger.ts";
import { ifPossible } from "../../workspace/errors.ts";
import type { Lab } from "../../workspace/lab.ts";
import type { Settings } from "../../workspace/settings/settings.ts";
import { digestOf } from "../../workspace/storage/digest.ts";
import { hour } from "../../workspace/time.ts";
import type { Moment } from "../chores/chore.ts";

/** More would only queue behind a pause, or behind a person who has not read the others. */
const mostWaiting = 3;
/** A cause outside the files, such as a broken sandbox, is looked at again this often. */
const recheckMilliseconds = 6 * hour;

/** The archive, if the drafter has any reason to be paid now. */
export function readyArchive({ lab, settings, now }: Moment): Archive | undefined {
  if (!settings.drafting) return undefined;
  if (new Ledger(lab, settings.budget.month, () => now).refusal()) return undefined;
  const archive = new Archive(lab);
  const { blocked, ideas } = archive;
  const isFresh = blocked && now.getTime() - Date.parse(blocked.checked) < recheckMilliseconds;
  if (isFresh && blocked.inputs === inputsOf(lab, settings)) return undefined;
  const waiting = [...ideas.values()].filter((idea) => !isPast(idea) && ["held", "registered"].includes(idea.state));
  return waiting.length < mostWaiting ? archive : undefined;
}

/** Changes with the settings, a template, or any file or folder that a word of a template names. */
export function inputsOf(lab: Lab, settings: Settings): string {
  const { template, removal_template } = settings.drafting ?? {};
  const seen = [template, removal_template].map((typed) => {
    const file = resolve(lab, typed ?? "");
    const text = ifPossible(() => readFileSync(file, "utf8")) ?? "";
    const words = text.match(/[\w~./@-]*\w[\w./@-]*/g) ?? [];
    return [text, words.map((word) => ifPossible(() => statSync(resolve(dirname(file), word)).mtimeMs))];
  });
  return digestOf(JSON.stringify([settings, seen]));
}
