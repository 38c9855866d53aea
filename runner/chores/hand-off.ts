import { noteConsidered, settingsDigest, unconsidered } from "../../archive/handoffs/considered.ts";
import { unfiled } from "../../archive/handoffs/filing.ts";
import { type Handoff, handoffs } from "../../archive/handoffs/handoffs.ts";
import { endingOf } from "../../studies/status.ts";
import { LabError } from "../../workspace/errors.ts";
import { alone } from "../../workspace/storage/alone.ts";
import { isRetryDue } from "../outbound/hook.ts";
import type { Chore, ChoreContext, Moment } from "./chore.ts";

/** A task whose study is being run again waits for the new verdict. */
function toFile({ lab, settings, now }: Moment, tasks: readonly Handoff[]): Handoff[] {
  return (settings.tracker ? tasks : []).filter((task) => {
    const due = unfiled(task);
    const failures = due?.failures.map(({ at }) => at) ?? [];
    return (
      due && isRetryDue(failures, now) && (due.event === "withdrawn" || endingOf(lab, task.study)?.head === task.head)
    );
  });
}

async function work(moment: ChoreContext): Promise<string> {
  const { lab, settings, signal } = moment;
  const lines: string[] = [];
  for (const [study, { head }] of unconsidered(lab, settings, handoffs(lab))) {
    if (signal.aborted) break;
    const { candidateOf, consider } = await import("../outbound/handoffs.ts");
    try {
      const { done, withheld } = await consider(candidateOf(lab, settings, study), settings, false);
      lines.push(...done, ...withheld.map(({ message, hint }) => `${study}: no hand-off. ${message} ${hint}`));
    } catch (error) {
      if (!(error instanceof LabError)) throw error;
      const hint = `Mend what \`lab verify ${study}\` finds, then run \`lab handoff open ${study}\`.`;
      const withheld = [{ arm: null, code: "damaged" as const, message: error.message, hint }];
      noteConsidered(lab, { type: "considered", study, head, settings: settingsDigest(settings), withheld });
      lines.push(`${study}: no hand-off. ${error.message} ${hint}`);
    }
  }
  for (const task of toFile(moment, handoffs(lab))) {
    if (signal.aborted) break;
    const filed = await (await import("../outbound/tracker.ts")).fileTask(lab, settings, task, signal);
    if (filed) lines.push(filed.line);
    if (filed?.isDown) break;
  }
  return lines.join(" ") || "The tracker's command is still running.";
}

export const handOff: Chore = {
  due(moment) {
    const tasks = handoffs(moment.lab);
    const [study] = unconsidered(moment.lab, moment.settings, tasks)[0] ?? [];
    if (study) return `"${study}" has a result to weigh for a hand-off`;
    const [task] = toFile(moment, tasks);
    return task && `the tracker has yet to hear of "${task.id}"`;
  },
  run: async (moment) => (await alone(moment.lab, "handoffs", () => work(moment))) ?? "Another process is handing off.",
};
