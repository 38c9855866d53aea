import type { Analysis } from "../../analyze/analyze.ts";
import { type Lab, optionalLab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { analysisPage } from "../../reports/pages/analysis.ts";
import { writePage } from "../../reports/pages/files.ts";
import { Printer } from "../../reports/pages/printer.ts";
import { LeakGuard } from "../../secrets/leaks/guard.ts";
import { loadSecrets } from "../../studies/secrets.ts";
import type { Common } from "../command.ts";
import { tell } from "../output.ts";

export function printerFor(lab: Lab | undefined): Printer {
  return new Printer(lab ? new LeakGuard(readSettings(lab), loadSecrets(lab)) : new LeakGuard({ models: {} }));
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
