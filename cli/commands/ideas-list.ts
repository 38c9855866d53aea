import { Archive } from "../../archive/ideas/archive.ts";
import { ranked } from "../../archive/ideas/rank.ts";
import { findLab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { readModes } from "../../mining/failures/modes.ts";
import { ideaJson, ideaRow } from "../../reports/ideas.ts";
import type { Common } from "../command.ts";
import { columns, problemText, type Result } from "../output.ts";

export function run(options: Common): Result {
  const lab = findLab(options.lab);
  const { ideas, blocked } = new Archive(lab);
  const open = ranked(ideas.values(), readModes(lab, readSettings(lab), new Date()));
  const others = [...ideas.values()].filter(({ state }) => state !== "open").reverse();
  const all = [...open, ...others.map((idea) => ({ idea, score: null }))];
  const text = [
    ...(blocked ? [`Nothing is drafted until this is mended: ${problemText(blocked.problem)}`] : []),
    all.length > 0
      ? columns(all.map(({ idea }) => ideaRow(idea)))
      : "No ideas yet. `lab ideas add` adds one, and `lab ideas grow` asks the drafter.",
  ];
  return {
    json: { ideas: all.map(({ idea, score }) => ({ ...ideaJson(idea), score })), blocked: blocked?.problem ?? null },
    text: text.join("\n\n"),
  };
}
