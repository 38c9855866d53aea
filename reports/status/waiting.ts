import { withheldNow } from "../../archive/handoffs/considered.ts";
import { unfiled } from "../../archive/handoffs/filing.ts";
import { handoffs, withdrawalOf } from "../../archive/handoffs/handoffs.ts";
import { Outbox } from "../../archive/outbox.ts";
import { LabError } from "../../common/errors.ts";
import { counted } from "../../common/text.ts";
import { day } from "../../common/time.ts";
import { fieldChecks } from "../../field/checks.ts";
import type { Lab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";

/** A lab with no `notify` has only its status to tell of a withdrawal. */
const withdrawalDays = 7;

interface Waiting {
  what: string;
  since: string;
}

/** The hand-offs and notices that only a person can move on. A broken webhook can't report itself. */
export function waitingOutbound(lab: Lab): Waiting[] {
  try {
    const { notify, tracker } = readSettings(lab);
    return [
      ...(notify ? undelivered(lab) : []),
      ...stopped(lab),
      ...tasks(lab, tracker !== undefined),
      ...blockedChecks(lab),
    ];
  } catch (error) {
    if (!(error instanceof LabError)) throw error;
    return [{ what: `Hand-offs and notices can't be read. ${error.message}`, since: new Date().toISOString() }];
  }
}

function undelivered(lab: Lab): Waiting[] {
  const failed = [...new Outbox(lab).pending.values()].filter(({ error }) => error);
  const [first] = failed;
  return first
    ? [{ what: `${counted(failed.length, "notice")} could not be delivered. ${first.error}`, since: first.at }]
    : [];
}

function stopped(lab: Lab): Waiting[] {
  return withheldNow(lab).flatMap(({ code, message, hint, at }) =>
    code === "leak" ? [{ what: `${message} ${hint}`, since: at }] : [],
  );
}

function tasks(lab: Lab, hasTracker: boolean): Waiting[] {
  return handoffs(lab).flatMap((task) => {
    const { id, status, since } = task;
    const failure = hasTracker && unfiled(task)?.failures.at(-1);
    if (failure) return [{ what: `The tracker did not take the hand-off "${id}". ${failure.error}`, since }];
    const withdrawal = Date.now() - Date.parse(since) < withdrawalDays * day && withdrawalOf(task);
    if (withdrawal) return [{ what: `The hand-off "${id}" is withdrawn. ${withdrawal}`, since }];
    if (status !== "new" && status !== "question") return [];
    const state = status === "new" ? "is new" : "has an open question";
    return [{ what: `The hand-off "${id}" ${state}: \`lab handoff show ${id}\`.`, since }];
  });
}

/** The checks that can't go on until someone fixes their data. */
function blockedChecks(lab: Lab): Waiting[] {
  return fieldChecks(lab).flatMap(({ handoff, detail, at }) =>
    detail === undefined ? [] : [{ what: `The field check of "${handoff}" is held up. ${detail}`, since: at }],
  );
}
