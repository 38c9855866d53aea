import { withheldNow } from "../../archive/handoffs/considered.ts";
import { unfiled } from "../../archive/handoffs/filing.ts";
import { handoffs } from "../../archive/handoffs/handoffs.ts";
import { fieldChecks } from "../../field/checks.ts";
import { findLab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { verdictText } from "../../reports/status/qualifiers.ts";
import type { Common } from "../command.ts";
import { columns, problemText, type Result } from "../output.ts";
import { amendedNote, catchUp } from "../shared/handoffs.ts";

export async function run(options: Common): Promise<Result> {
  const lab = findLab(options.lab);
  await catchUp(lab);
  const [tasks, withheld] = [handoffs(lab), withheldNow(lab)];
  const inField = new Map(fieldChecks(lab).map(({ handoff, verdict }) => [handoff, verdict]));
  const rows = tasks.map((task) => {
    const { id, status, since, verdict, waived, title } = task;
    const waivers = waived.length > 0 ? ` (waived: ${waived.join(", ")})` : "";
    const field = inField.has(id) ? ` (${inField.get(id)})` : "";
    return [
      id,
      `${status}${field}`,
      since.slice(0, 10),
      `${status === "withdrawn" ? "was " : ""}${verdictText(verdict, task)}${waivers}`,
      title,
    ];
  });
  const { tracker } = readSettings(lab);
  const warnings = tasks.flatMap((task) => {
    const failure = tracker && unfiled(task)?.failures.at(-1);
    return [
      amendedNote(lab, task) ?? [],
      failure ? `The tracker did not take "${task.id}". ${failure.error}` : [],
    ].flat();
  });
  const blocks = [
    rows.length > 0 ? columns([["hand-off", "status", "since", "verdict", "title"], ...rows]) : "No hand-offs yet.",
    ...warnings,
    ...withheld.map((each) => `${each.study}: ${problemText({ ...each, at: undefined })}`),
  ];
  return {
    json: {
      handoffs: tasks.map(({ history: _, ...task }) => ({ ...task, field: inField.get(task.id) ?? null })),
      withheld,
      warnings,
    },
    text: blocks.join("\n\n"),
  };
}
