import { join, resolve } from "node:path";
import { InputError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { findLab, isWithin, ownFiles } from "../../lab/lab.ts";
import { writePage, writeSite } from "../../reports/pages/files.ts";
import type { Printer } from "../../reports/pages/printer.ts";
import { siteOf } from "../../reports/pages/site.ts";
import { Source } from "../../reports/pages/source.ts";
import { studyPage } from "../../reports/pages/study.ts";
import type { Common } from "../command.ts";
import { problemText, type Result, shortPath, tell } from "../output.ts";
import { printerFor, tellWithheld } from "../shared/pages.ts";

interface Written {
  /** The page to start from. */
  open: string;
  pages: string[];
  removed: string[];
}

const pageName = /\.html?$/i;

export async function run(options: Common & { out?: string }, id: string | undefined): Promise<Result> {
  const lab = findLab(options.lab);
  const out = resolve(options.out ?? (id === undefined ? "report" : "."));
  const own = ownFiles.find((name) => isWithin(out, join(lab, name)));
  if (own)
    throw new InputError({
      code: "usage",
      message: `The lab keeps ${own} for itself.`,
      hint: "Give --out another place.",
    });
  const printer = printerFor(lab);
  const source = new Source(lab);
  const written = await (id === undefined ? whole(source, printer, out) : alone(source, printer, out, id));

  const { damaged } = source;
  for (const problem of damaged) tell(`Shown as damaged: ${problemText(problem)}`);
  tellWithheld(printer);
  const stale = written.removed.length > 0 ? `, and removed ${counted(written.removed.length, "stale page")}` : "";
  return {
    json: { ...written, withheld: printer.withheld, damaged },
    text: `Wrote ${counted(written.pages.length, "page")}${stale}. Open ${shortPath(written.open)}`,
    status: damaged.length > 0 ? 1 : 0,
  };
}

async function alone(source: Source, printer: Printer, out: string, id: string): Promise<Written> {
  const { page } = await studyPage(source, id);
  const file = pageName.test(out) ? out : join(out, `${id}.html`);
  await writePage(file, printer.print(page, printer.nameOf(id), "alone"));
  return { open: file, pages: [file], removed: [] };
}

async function whole(source: Source, printer: Printer, folder: string): Promise<Written> {
  if (pageName.test(folder)) {
    const hint = "Give --out a folder, or name the one study to write: `lab report ID --out FILE.html`.";
    throw new InputError({ code: "usage", message: "The whole lab takes several pages.", hint });
  }
  const pages = await siteOf(source, printer, new Date());
  const removed = await writeSite(folder, pages);
  const within = (name: string): string => join(folder, name);
  return { open: within("index.html"), pages: [...pages.keys()].map(within), removed: removed.map(within) };
}
