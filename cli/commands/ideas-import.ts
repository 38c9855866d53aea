import { Archive } from "../../archive/ideas/archive.ts";
import { importResults } from "../../archive/ideas/import.ts";
import { counted } from "../../common/text.ts";
import { findLab } from "../../lab/lab.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export function run(options: Common, file: string): Result {
  const { added, already } = importResults(new Archive(findLab(options.lab)), file);
  const text = `Imported ${counted(added, "result")}${already > 0 ? `; the archive had ${already} already` : ""}.`;
  return { json: { added, already }, text };
}
