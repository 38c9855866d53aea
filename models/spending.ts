import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import type { Lab } from "../lab/lab.ts";
import { Log } from "../lab/storage/log.ts";
import type { Spend } from "./call.ts";
import { addDollars } from "./price.ts";

/** What one model cost one study in one month. `dollars` leaves out the `unpriced` calls. */
export interface Spending {
  month: string;
  study?: string;
  model: string;
  calls: number;
  tokens: number;
  dollars: number;
  unpriced: number;
}

/** All that the ledger holds, the latest month first. */
export function readSpending(lab: Lab): Spending[] {
  const folder = join(lab, "spending");
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => /^\d{4}-\d\d\.jsonl$/.test(name)) : [];
  const sums = new Map<string, Spending>();
  for (const file of files.sort().reverse()) {
    const month = basename(file, ".jsonl");
    new Log<Spend & { type: "spent"; study?: string; calls: number }>(join(folder, file), (event) => {
      if (event.type !== "spent") return;
      const { study, model } = event;
      const key = JSON.stringify([month, study, model]);
      const sum = sums.get(key) ?? { month, study, model, calls: 0, tokens: 0, dollars: 0, unpriced: 0 };
      sum.calls += event.calls;
      sum.tokens += event.tokens;
      sum.dollars = addDollars(sum.dollars, event.dollars);
      if (event.dollars === null) sum.unpriced += event.calls;
      sums.set(key, sum);
    }).catchUp();
  }
  return [...sums.values()];
}
