import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { Ledger } from "../../models/ledger.ts";
import { scratch } from "../lab.ts";

const may = () => new Date("2026-05-31T23:59:59Z");
const spend = (dollars) => ({ model: "m", dollars, tokens: 10, study: "s" });

test("a charge counts at once, and is written later without being asked", async () => {
  const lab = scratch();
  const ledger = new Ledger(lab, 0.8, may);
  ledger.charge(spend(0.7));
  expect(ledger.refusal()).toBeUndefined();
  ledger.charge(spend(0.1));
  expect(ledger.refusal()).toContain("$0.8 is spent");
  expect(existsSync(join(lab, "spending"))).toBe(false);
  await vi.waitFor(() => expect(new Ledger(lab, 1, may).spent()).toBe(0.8), 30_000);
  expect(ledger.spent()).toBe(0.8);
  const event = JSON.parse(readFileSync(join(lab, "spending/2026-05.jsonl"), "utf8"));
  expect(event).toMatchObject({ study: "s", model: "m", calls: 2, tokens: 20, dollars: 0.8 });
});

test("runners share one month, and the next month starts afresh", () => {
  const lab = scratch();
  let now = may();
  const ledgers = [1, 2].map(() => new Ledger(lab, 1, () => now));
  for (const ledger of [...ledgers, ...ledgers]) {
    expect(ledger.refusal()).toBeUndefined();
    ledger.charge(spend(0.25));
    ledger.flush();
  }
  expect(ledgers.map((ledger) => ledger.refusal())).toEqual([expect.any(String), expect.any(String)]);
  ledgers[0].charge(spend(5));
  now = new Date("2026-06-01T00:00:00Z");
  ledgers[0].flush();
  expect(ledgers[0].refusal()).toBeUndefined();
  expect(readdirSync(join(lab, "spending"))).toEqual(["2026-05.jsonl"]);
});

test("nothing more is spent while spending can't be recorded, and none of it is lost", () => {
  const lab = scratch({ spending: "a file in the way" });
  const ledger = new Ledger(lab, undefined, may);
  ledger.charge(spend(2));
  expect(() => ledger.flush()).toThrow("can't be recorded");
  expect(() => ledger.refusal()).toThrow("can't be recorded");
  rmSync(join(lab, "spending"));
  expect(ledger.refusal()).toBeUndefined();
  expect(new Ledger(lab, undefined, may).spent()).toBe(2);
});

test("an edited ledger is not believed", () => {
  const lab = scratch();
  const ledger = new Ledger(lab, 1, may);
  ledger.charge(spend(2));
  ledger.flush();
  const file = join(lab, "spending/2026-05.jsonl");
  writeFileSync(file, readFileSync(file, "utf8").replace('"dollars":2', '"dollars":0'));
  expect(() => new Ledger(lab, 1, may).refusal()).toThrow("was edited");
});
