import { InputError } from "../../common/errors.ts";
import { type Row, readRows } from "../../input/rows.ts";
import { holds } from "../../studies/verdicts/combine.ts";
import { verdicts } from "../../studies/verdicts/comparison.ts";
import type { Archive } from "./archive.ts";
import { type Proposal, plainWords } from "./idea.ts";

const known: readonly string[] = [...verdicts, "refuted", "killed", "void", "halted"];
const maxRows = 2000;
const maxCharacters = 4000;

/** Brings in past verdicts and disproved premises, all or none. A row that is there already is passed over. */
export function importResults(archive: Archive, file: string): { added: number; already: number } {
  const rows = readRows(file, ["change", "premise"], maxRows);
  if (rows.length === 0) {
    const message = `This file has ${rows.length} rows, and lab imports from 1 to ${maxRows}.`;
    throw new InputError({ code: "bad-row", at: { file }, message, hint: "Check that it is the right file." });
  }
  const results = new Map(rows.map(resultOf).map((result) => [result.proposal.key, result]));
  let added = 0;
  archive.append(() => {
    const fresh = [...results.values()]
      .map(({ proposal, verdict }) => archive.adding(proposal, [{ type: "decided", verdict }]))
      .filter((events) => events.length > 0);
    added = fresh.length;
    return fresh.flat();
  });
  return { added, already: rows.length - added };
}

function resultOf({ cells, at }: Row): { proposal: Proposal; verdict: string } {
  const refuse = (message: string, hint: string): never => {
    throw new InputError({ code: "bad-row", at, message, hint });
  };
  const cell = (name: string): string | undefined => {
    const text = cells.get(name)?.trim() || undefined;
    if (!text || text.length <= maxCharacters) return text;
    return refuse(`This ${name} is over ${maxCharacters} characters long.`, "Shorten it.");
  };
  const premise = cell("premise");
  const change = cell("change") ?? premise ?? refuse("This row has no change and no premise.", "Fill one in.");
  const typed = cell("verdict") ?? (cell("change") ? "" : "refuted");
  const verdict = typed.toLowerCase().replace(/[\s_]+/g, "-");
  if (!known.includes(verdict)) {
    refuse(typed ? `"${typed}" is not a verdict.` : "This row has no verdict.", `Write one of: ${known.join(", ")}.`);
  }
  if (premise && holds(verdict)) {
    refuse(`This row has the verdict ${verdict}, and a premise.`, "The column `premise` is for what was disproved.");
  }
  const [title = change, note] = [cell("title"), cell("note")];
  const key = `import:${verdict}:${plainWords(change)}:${plainWords(premise ?? "")}`;
  return {
    proposal: { title, change, premise, note, key, prediction: null, mode: null, removal: false, source: "import" },
    verdict,
  };
}
