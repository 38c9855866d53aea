import { fieldChecks } from "../../archive/field/checks.ts";
import type { Lab } from "../../workspace/lab.ts";

/** The checks that can't go on until someone mends their data. */
export function blockedChecks(lab: Lab): { what: string; since: string }[] {
  return fieldChecks(lab).flatMap(({ handoff, detail, at }) =>
    detail === undefined ? [] : [{ what: `The field check of "${handoff}" is held up. ${detail}`, since: at }],
  );
}
