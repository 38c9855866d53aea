import { existsSync } from "node:fs";
import { join } from "node:path";
import { counted, dollarsText } from "../../reports/numbers.ts";
import { type Status, statuses } from "../../studies/status.ts";
import { findLab } from "../../workspace/lab.ts";
import type { Common } from "../command.ts";
import { columns, problemText, type Result } from "../output.ts";

export async function run(options: Common & { watch?: boolean }): Promise<Result> {
  const lab = findLab(options.lab);
  if (options.watch) return (await import("../views/dashboard/watch.ts")).watch(lab, options);
  const studies = await statuses(lab);
  const spent = existsSync(join(lab, "spending"))
    ? new (await import("../../models/ledger.ts")).Ledger(lab).spent()
    : null;
  const hasCost = studies.some(({ dollars }) => dollars);
  const rows = studies.map((status) => [
    status.study,
    status.state,
    detailOf(status),
    status.since?.replace(/T(\d\d:\d\d).*/, " $1 UTC") ?? "",
    ...(hasCost ? [status.dollars === null ? "" : dollarsText(status.dollars)] : []),
  ]);
  const lines = [
    studies.length > 0
      ? columns([["study", "state", "verdict or progress", "since", ...(hasCost ? ["cost"] : [])], ...rows])
      : "No study is registered. `lab register FILE` adds one.",
    ...studies.flatMap(({ study, pause, problem }) => {
      const trouble = pause ?? problem;
      return trouble ? [`\n${study}: ${problemText(trouble)}`] : [];
    }),
    ...(spent === null ? [] : [`\nSpent this month: ${dollarsText(spent)}.`]),
  ];
  return { json: { studies, month_dollars: spent }, text: lines.join("\n") };
}

function detailOf({ verdict, stage, trials }: Status): string {
  return verdict ?? (trials ? `${stage}: ${trials.done} of ${counted(trials.planned, "trial")}` : "");
}
