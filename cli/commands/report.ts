import { join, resolve } from "node:path";
import { counted } from "../../reports/numbers.ts";
import { writePage, writeSite } from "../../reports/pages/files.ts";
import { siteOf } from "../../reports/pages/site.ts";
import { type Notice, studyPage } from "../../reports/pages/study.ts";
import { supersededNotice } from "../../runner/superseded.ts";
import { InputError } from "../../workspace/errors.ts";
import { findLab, isWithin, type Lab, ownFiles } from "../../workspace/lab.ts";
import type { Common } from "../command.ts";
import { problemText, type Result, shortPath, tell } from "../output.ts";
import { pressFor, tellWithheld } from "../pages.ts";

const notice: Notice = ({ lab, protocol, files }) =>
  supersededNotice(lab, protocol, (digest) => files.read(digest, "The fixture"));

export function run(options: Common & { out?: string }, id: string | undefined): Promise<Result> {
  const lab = findLab(options.lab);
  const out = resolve(options.out ?? (id === undefined ? "report" : "."));
  const own = ownFiles.find((name) => isWithin(out, join(lab, name)));
  if (own)
    throw new InputError({
      code: "usage",
      message: `The lab keeps ${own} for itself.`,
      hint: "Give --out another place.",
    });
  const isFile = /\.html?$/i.test(out);
  if (id !== undefined) return alone(lab, id, (name) => (isFile ? out : join(out, name)));
  if (!isFile) return whole(lab, out);
  const hint = "Give --out a folder, or name the one study to write: `lab report ID --out FILE.html`.";
  throw new InputError({ code: "usage", message: "The whole lab takes several pages.", hint });
}

async function alone(lab: Lab, id: string, place: (name: string) => string): Promise<Result> {
  const press = pressFor(lab);
  const { page } = await studyPage(lab, id, notice);
  const file = place(`${id}.html`);
  await writePage(file, press.print(page, press.nameOf("study", id), "alone"));
  tellWithheld(press);
  const json = { open: file, pages: [file], removed: [], withheld: press.withheld, damaged: [] };
  return { json, text: `Wrote ${shortPath(file)}, which needs no other file.` };
}

async function whole(lab: Lab, folder: string): Promise<Result> {
  const press = pressFor(lab);
  const { pages, damaged } = await siteOf(lab, press, notice, new Date());
  const removed = await writeSite(folder, pages);
  for (const problem of damaged) tell(`Shown as damaged: ${problemText(problem)}`);
  tellWithheld(press);
  const within = (name: string): string => join(folder, name);
  const open = within("index.html");
  const stale = removed.length > 0 ? `, and removed ${counted(removed.length, "stale page")}` : "";
  return {
    json: {
      open,
      pages: [...pages.keys()].map(within),
      removed: removed.map(within),
      withheld: press.withheld,
      damaged,
    },
    text: `Wrote ${counted(pages.size, "page")}${stale}. Open ${shortPath(open)}.`,
    status: damaged.length > 0 ? 1 : 0,
  };
}
