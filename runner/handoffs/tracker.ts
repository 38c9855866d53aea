import { unfiled } from "../../archive/handoffs/filing.ts";
import { type Handoff, recordHandoff, taskOf, withdrawalOf } from "../../archive/handoffs/handoffs.ts";
import { LabError } from "../../common/errors.ts";
import { printable } from "../../common/text.ts";
import type { Lab } from "../../lab/lab.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import { plain } from "../../reports/text/markdown.ts";
import { LeakGuard } from "../../secrets/leaks/guard.ts";
import { type Delivery, runHook } from "../notify/hook.ts";

function withdrawalText(handoff: Handoff, redact: (text: string) => string): string {
  const { id, study, ticket, shipped } = handoff;
  const advice = shipped ? `It shipped in ${shipped.release}, so weigh taking it out.` : "Don't ship it on that task.";
  const words = `The lab withdraws the task "${id}"${ticket ? ` (${ticket})` : ""}. ${withdrawalOf(handoff)} ${advice}`;
  return `${plain(redact(words))} \`lab findings ${study}\` has the rest.\n`;
}

/** Sends the tracker what it lacks of a task. Says what came of it, and whether the next is worth trying. */
export async function fileTask(
  lab: Lab,
  settings: Settings,
  handoff: Handoff,
  signal: AbortSignal,
): Promise<{ line: string; failed: boolean; isDown: boolean } | undefined> {
  const [command, due] = [settings.tracker?.command, unfiled(handoff)];
  if (!command || !due) return undefined;
  const { id, title, ticket = "" } = handoff;
  const { event, of } = due;
  const guard = new LeakGuard(settings);
  const where = `handoffs/${id}/task.md`;
  const redact = (text: string): string => guard.redact(text, where);
  const brief = (text: string): string => printable(guard.mask(text)).slice(0, 300);
  let result: Awaited<ReturnType<typeof fileTask>>;
  const log = (delivery: Delivery): void => {
    if ("said" in delivery) {
      recordHandoff(lab, id, () => [{ type: "filed", of, ticket: brief(delivery.said) }]);
      result = { line: `The tracker has "${id}", as ${event}.`, failed: false, isDown: false };
    } else {
      const error = brief(redact(delivery.error));
      recordHandoff(lab, id, () => [{ type: "filing-failed", of, error }]);
      const line = `The tracker did not take "${id}", and a tick will try again. ${error}`;
      result = { line, failed: true, isDown: delivery.isDown };
    }
  };
  try {
    // The list of hosts may have grown since the task was written.
    const input = event === "opened" ? redact(taskOf(lab, handoff)) : withdrawalText(handoff, redact);
    const heading = printable(redact(`${event === "opened" ? "" : "Withdrawn: "}${title}`));
    const env = {
      LAB_EVENT: event,
      LAB_HANDOFF: id,
      LAB_TITLE: [...heading].slice(0, 250).join(""),
      LAB_TICKET: ticket,
    };
    await runHook({ lab, command, key: of, input, env }, signal, log);
  } catch (error) {
    if (!(error instanceof LabError)) throw error;
    log({ error: error.message, isDown: false });
  }
  return result;
}
