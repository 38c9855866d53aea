import type { Analysis } from "../archive/analysis/analyze.ts";
import { analysisPage } from "../reports/pages/analysis.ts";
import { writePage } from "../reports/pages/files.ts";
import { Press } from "../reports/pages/press.ts";
import { type Lab, optionalLab } from "../workspace/lab.ts";
import { Guard } from "../workspace/leaks/guard.ts";
import { readSettings } from "../workspace/settings/settings.ts";
import type { Common } from "./command.ts";
import { tell } from "./output.ts";

export function pressFor(lab: Lab | undefined): Press {
  return new Press(new Guard(lab ? readSettings(lab) : { models: {} }));
}

export function tellWithheld({ withheld }: Press): void {
  for (const { in: where, kinds } of withheld) tell(`The leak guard withheld from ${where}: ${kinds.join(", ")}.`);
  if (withheld.length > 0) tell("What may be seen can be listed in lab.yaml, under `leaks.allow`.");
}

export async function writeAnalysis(analysis: Analysis, file: string, { lab }: Common): Promise<void> {
  const press = pressFor(optionalLab(lab));
  await writePage(file, press.print(analysisPage(analysis), "analysis.html", "alone"));
  tellWithheld(press);
  tell(`Wrote ${file}.`);
}
