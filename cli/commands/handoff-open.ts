import { handoffs } from "../../archive/handoffs/handoffs.ts";
import { InputError, Refusal } from "../../common/errors.ts";
import { listText } from "../../common/text.ts";
import { findLab } from "../../lab/lab.ts";
import type { Need } from "../../lab/settings/outbound.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { alone } from "../../lab/storage/alone.ts";
import { waiverText } from "../../reports/handoffs/needs.ts";
import {
  type Candidate,
  harmsOf,
  loadCandidate,
  obstacleTo,
  passedArms,
  standingOf,
} from "../../runner/handoffs/candidate.ts";
import { consider } from "../../runner/handoffs/handoffs.ts";
import { fileTask } from "../../runner/handoffs/tracker.ts";
import { publish } from "../../runner/study/publish.ts";
import { leakRefusal } from "../../secrets/leaks/guard.ts";
import { waive } from "../../studies/deviations/deviations.ts";
import type { Common } from "../command.ts";
import { problemText, type Result } from "../output.ts";

type Options = Common & { waive?: Need[]; reason?: string; approval?: string };

export async function run(options: Options, id: string): Promise<Result> {
  const lab = findLab(options.lab);
  const settings = readSettings(lab);
  if (options.waive ? options.reason === undefined : (options.reason ?? options.approval) !== undefined)
    throw new InputError({ code: "usage", message: "A waiver takes both --waive and --reason." });

  const result = await alone(lab, "handoffs", async (): Promise<Result> => {
    let candidate = loadCandidate(lab, settings, id);
    requirePass(candidate);
    if (await waiveAnew(candidate, options)) candidate = loadCandidate(lab, settings, id);
    const { done, withheld, leaks } = await consider(candidate, settings, true);
    const own = (): ReturnType<typeof handoffs> => handoffs(lab).filter(({ study }) => study === id);
    let status = withheld.length > 0 ? 1 : 0;
    for (const task of own()) {
      const filed = await fileTask(lab, settings, task, new AbortController().signal);
      if (filed) done.push(filed.line);
      if (filed?.failed) status = 3;
    }
    const lines = [
      ...done,
      ...own().map((task) => `${task.id}: ${task.status}. The task: lab handoff show ${task.id}`),
      ...withheld.filter(({ code }) => code !== "leak").map(problemText),
      ...(leaks.length > 0 ? [problemText(leakRefusal("A task was not written", leaks).problem)] : []),
    ];
    const json = { handoffs: own().map(({ history: _, ...task }) => task), withheld, leaks };
    return { json, text: lines.join("\n"), status };
  });
  if (result) return result;
  throw new Refusal({ code: "busy", message: "Another process is handing off.", hint: "Try again shortly." });
}

function requirePass({ study, findings }: Candidate): void {
  if (passedArms(findings).length > 0) return;
  const state = findings.verdict ? `ended as ${findings.verdict}` : "has no verdict yet";
  const message = `"${study.id}" ${state}. Only an arm that passed is handed off, and no waiver changes that.`;
  throw new Refusal({ code: "not-passed", message });
}

/** Whether it wrote a waiver: the same one is not written twice. */
async function waiveAnew(candidate: Candidate, options: Options): Promise<boolean> {
  const { study, findings, waived } = candidate;
  const arms = passedArms(findings).filter((arm) => !obstacleTo(candidate, arm));
  // No waiver would open a task, and `consider` says why.
  if (arms.length === 0) return false;
  const standings = arms.map((arm) => standingOf(candidate, arm));
  const isUnmet = (name: Need): boolean => standings.some(({ unmet }) => unmet.includes(name));
  for (const name of options.waive ?? []) {
    if (isUnmet(name) || waived.includes(name)) continue;
    const why = standings.some(({ lacks }) => lacks[name]) ? "does not require it" : "has it";
    throw new InputError({ code: "usage", message: `There is no need to waive ${name}: "${study.id}" ${why}.` });
  }
  const names = (options.waive ?? []).filter(isUnmet);
  if (names.length === 0) return false;
  const [left = []] = standings
    .map(({ unmet }) => unmet.filter((name) => !names.includes(name)))
    .sort((a, b) => a.length - b.length);
  if (left.length > 0) {
    // It would spend the approval and leave a deviation, and open no task.
    const message = `Nothing was waived, since "${study.id}" would still lack ${listText(left)}.`;
    throw new Refusal({ code: "unmet", message, hint: `It takes --waive ${[...names, ...left].join(",")}.` });
  }
  const harms = new Set(arms.flatMap((arm) => harmsOf(candidate, arm)));
  waive(study, waiverText(names, [...harms]), options.reason ?? "", options.approval);
  await publish(study);
  return true;
}
