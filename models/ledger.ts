import { join } from "node:path";
import { ApparatusError, LabError, messageOf } from "../common/errors.ts";
import { monthOf } from "../common/time.ts";
import type { Lab } from "../lab/lab.ts";
import { Log } from "../lab/storage/log.ts";
import type { Budget, Spend } from "./call.ts";
import { addDollars } from "./price.ts";

/** The calls to one model since the last write. */
interface Spent extends Spend {
  type: "spent";
  study?: string;
  calls: number;
}

interface Month {
  log: Log<Spent>;
  /** Dollars in the log, whoever wrote them. */
  written: number;
  /** Calls in the log that had no price. */
  unpriced: number;
  unwritten: Map<string, Spent>;
}

const writeDelayMilliseconds = 200;

/**
 * The lab's spending, in one log for each calendar month in UTC. A charge counts here at once, and is written, and so
 * seen by other runners, a moment later: no call waits for the disk.
 */
export class Ledger implements Budget {
  readonly #folder: string;
  readonly #limit: number | undefined;
  readonly #now: () => Date;
  readonly #months = new Map<string, Month>();
  #timer: NodeJS.Timeout | undefined;
  #writeFailed = false;

  /** `limit` is the month's budget in dollars. */
  constructor(lab: Lab, limit?: number, now: () => Date = () => new Date()) {
    this.#folder = join(lab, "spending");
    this.#limit = limit;
    this.#now = now;
  }

  /** This month's dollars. */
  spent(): number {
    const month = this.#month();
    month.log.catchUp();
    return [...month.unwritten.values()].reduce((sum, { dollars }) => addDollars(sum, dollars), month.written);
  }

  /** This month's written calls that `spent` leaves out. */
  unpriced(): number {
    const month = this.#month();
    month.log.catchUp();
    return month.unpriced;
  }

  /** Throws if earlier spending can't be written: nothing more may be spent unrecorded. */
  refusal(): string | undefined {
    if (this.#writeFailed) this.flush();
    if (this.#limit === undefined) return undefined;
    const spent = this.spent();
    return spent < this.#limit ? undefined : `This month's budget of $${this.#limit} is spent ($${spent}).`;
  }

  charge({ model, dollars, tokens, study }: Spend & { study?: string }): void {
    const { unwritten } = this.#month();
    const key = JSON.stringify([study, model]);
    const sum = unwritten.get(key) ?? { type: "spent", study, model, calls: 0, tokens: 0, dollars: null };
    sum.calls++;
    sum.tokens += tokens;
    if (dollars !== null) sum.dollars = addDollars(dollars, sum.dollars);
    unwritten.set(key, sum);
    this.#timer ??= setTimeout(() => {
      try {
        this.flush();
      } catch {
        // The next `refusal` or `flush` tries again, and has a caller to tell.
      }
    }, writeDelayMilliseconds);
  }

  /** Writes every charge durably. Call it before the process ends. */
  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#writeFailed = true;
    for (const { log, unwritten } of this.#months.values()) {
      if (unwritten.size === 0) continue;
      try {
        log.append(() => [...unwritten.values()]);
      } catch (error) {
        if (error instanceof LabError) throw error;
        const message = `Spending can't be recorded: ${messageOf(error)}.`;
        const hint = "Check that the disk has room and the folder can be written.";
        throw new ApparatusError({ code: "disk-failed", at: { file: log.file }, message, hint });
      }
      unwritten.clear();
    }
    this.#writeFailed = false;
  }

  #month(): Month {
    const name = monthOf(this.#now());
    const month: Month = this.#months.get(name) ?? {
      written: 0,
      unpriced: 0,
      unwritten: new Map(),
      log: new Log<Spent>(join(this.#folder, `${name}.jsonl`), (event) => {
        if (event.type !== "spent") return;
        month.written = addDollars(month.written, event.dollars);
        if (event.dollars === null) month.unpriced += event.calls;
      }),
    };
    this.#months.set(name, month);
    return month;
  }
}
