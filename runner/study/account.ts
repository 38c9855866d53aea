import type { Lab } from "../../lab/lab.ts";
import type { Settings } from "../../lab/settings/settings.ts";
import type { Budget, Spend } from "../../models/call.ts";
import { Ledger } from "../../models/ledger.ts";
import { addDollars } from "../../models/price.ts";
import type { Protocol } from "../../protocols/protocol.ts";

/** The study's budget and the month's, as one. `spent` is the dollars that the study has spent already. */
export function openAccount(
  lab: Lab,
  protocol: Protocol,
  settings: Settings,
  spent: number,
  charged?: (spend: Spend) => void,
): Budget & { left(): number | undefined; flush(): void } {
  const ledger = new Ledger(lab, settings.budget.month);
  let total = spent;
  return {
    refusal: () =>
      protocol.budget !== undefined && total >= protocol.budget
        ? `The study's budget of $${protocol.budget} is spent.`
        : ledger.refusal(),
    left() {
      const { month } = settings.budget;
      const left = Math.min(
        (protocol.budget ?? Infinity) - total,
        month === undefined ? Infinity : month - ledger.spent(),
      );
      return Number.isFinite(left) ? left : undefined;
    },
    charge(spend) {
      total = addDollars(total, spend.dollars);
      ledger.charge({ ...spend, study: protocol.id });
      charged?.(spend);
    },
    flush: () => ledger.flush(),
  };
}
