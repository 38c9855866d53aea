import type { Analysis } from "../../archive/analysis/analyze.ts";
import { analysisPage } from "../../reports/pages/analysis.ts";
import { writePage } from "../../reports/pages/files.ts";
import { Printer } from "../../reports/pages/printer.ts";
import { type Lab, optionalLab } from "../../workspace/lab.ts";
import { Guard } from "../../workspace/leaks/guard.ts";
import { readSettings } from "../../workspace/settings/settings.ts";
import type { Common } from "../command.ts";
import { tell } from "../output.ts";

export function printerFor(lab: Lab | undefined): Printer {
  return new Printer(new Guard(lab ? readSettings(lab) : { models: {} }));
}

export function tellWithheld({ withheld }: Printer): void {
  for (const { in: where, kinds } of withheld) tell(`The leak guard withheld from ${where}: ${kinds.join(", ")}.`);
  if (withheld.length > 0) tell("What may be seen can be listed in lab.yaml, under `leaks.allow`.");
}

export async function writeAnalysis(analysis: Analysis, file: string, { lab }: Common): Promise<void> {
  const printer = printerFor(optionalLab(lab));
  await writePage(file, printer.print(analysisPage(analysis), "analysis.html", "alone"));
  tellWithheld(printer);
  tell(`Wrote ${file}.`);
}
