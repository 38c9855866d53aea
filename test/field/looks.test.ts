import { join } from "node:path";
import { expect, test } from "vitest";
import { takeLook } from "../../field/look.ts";
import { periodOf } from "../../field/period.ts";
import { readTelemetry } from "../../field/telemetry.ts";
import { timeReader } from "../../field/times.ts";
import { scratch } from "../lab.ts";
import { csv, daily, on, release } from "./production.ts";

const plan = { measure: "bad", better: "lower", rule: "helps", size: 0.05, looks: [7, 14, 28], alpha: 0.05 };

function read(files, telemetry = {}, measures = ["bad", "cost"]) {
  return readTelemetry([scratch(files)], telemetry, { measures });
}

function look(rows, more = {}) {
  const { conversations } = read({ "t.csv": csv(rows) });
  const periods = [-7, 7].map((days) => periodOf(conversations, release, days, ["bad", "cost"]));
  return takeLook({ ...plan, projections: [], ...more }, 1, ...periods);
}

const falls = (date, place) => ({ bad: place < (date < 0 ? 10 : 2) });

test("times are read in their own zone, and one that could mean two things is refused", () => {
  const read = (text, calendar = {}) => timeReader(calendar, true)(text, { file: "t.csv" });
  const instant = { first: 1799159400000, last: 1799159400000 };
  const zoned = ["2027-01-05 20:00:00+0530", "Tue, 05 Jan 2027 14:30:00 GMT", "1799159400", "1799159400000000"];
  for (const text of zoned) expect(read(text), text).toEqual(instant);
  for (const text of ["2027-01-05 09:30", "Jan 5, 2027, 9:30 AM", "1/5/2027 9:30"]) {
    expect(read(text, { zone: "America/New_York", dates: "month-first" }), text).toEqual(instant);
  }
  expect(() => read("1/5/2027 9:30", { zone: "UTC" })).toThrow("the day or the month first");
  expect(() => read("2027-01-05 09:30")).toThrow("states no zone");
  expect(() => read("2027-01-05 09:30 CST", { zone: "UTC" })).toThrow("by letters");
  for (const text of ["46392.6", "2027-02-30T00:00Z", "1/5/27"]) expect(() => read(text)).toThrow("can't be read");
});

test("rows make one conversation, as the user says, and overlapping exports count once", () => {
  const row = (n, bad) => ({ sessionId: "a", Time: on(n), bad, usage: { cost: 0.25 } });
  const lines = (...rows) => rows.map((each) => JSON.stringify(each)).join("\n");
  const files = { "1.jsonl": lines(row(2, false), row(-1, true)), "2.jsonl": lines(row(2, false)) };
  expect(read(files).unread.get("bad").problem.code).toBe("rows-differ");
  const { conversations } = read(files, { combine: { bad: "last", "usage.cost": "sum" } }, ["bad", "usage.cost"]);
  expect(conversations.map(({ measures }) => Object.fromEntries(measures))).toEqual([{ bad: 0, "usage.cost": 0.5 }]);
  // It runs across the release.
  expect([-7, 7].map((days) => periodOf(conversations, release, days, ["bad"]).conversations)).toEqual([0, 0]);
  expect(() => readTelemetry([join(scratch({ "t.csv": "id,time\n1,2\n" }), "t.csv")], {}, { measures: [] })).toThrow(
    "No column gives the conversation",
  );
});

test("no data, a gap or a dead measure gives no verdict, and a weekend is no gap", () => {
  const rows = daily(-7, 7, (date, place) => ({ ...falls(date, place), date_number: date }));
  const without = (...dates) => look(rows.filter(({ date_number }) => !dates.includes(date_number)));
  expect(without(-2, -1, 5, 6)).toMatchObject({ verdict: "held", effect: 0.4, flags: [] });
  expect(without(2).flags).toMatchObject([{ code: "quiet-spell" }]);
  expect(without(1, 2, 3).reason).toBe("gap");
  expect(without(-7, -6, -5).reason).toBe("gap");
  expect(without(0, 1, 2, 3, 4, 5, 6).reason).toBe("no-data");
  expect(look(rows.filter((_, index) => index % 10 === 0)).reason).toBe("too-few");
  expect(
    look(
      daily(-7, 7, () => ({ bad: 0 })),
      { rule: "no-harm" },
    ).reason,
  ).toBe("no-variation");
});

test("one bad day before the release is not an improvement after it", () => {
  const { verdict, effect } = look(
    daily(-7, 7, (date, place) => ({ bad: place < (date === -4 || date === -5 ? 19 : 2) })),
  );
  expect(effect).toBeGreaterThan(0.2);
  expect(verdict).toBe("too-early");
});

test("a steady drift gives no verdict either way, and a step on top of it does", () => {
  const drift = (step) => daily(-7, 7, (date, place) => ({ bad: place < 12 - date - (date < 0 ? 0 : step) }));
  for (const rule of [{}, { better: "higher", rule: "no-harm" }])
    expect(look(drift(0), rule)).toMatchObject({ verdict: "too-early", withheld: "trend" });
  expect(look(drift(5))).toMatchObject({ verdict: "held", detrended: { effect: expect.closeTo(0.25) } });
});

test.each([
  ["never says yes", (date, place) => date < 0 && place < 8],
  ["stops saying yes", (date, place) => date < 4 && place < 8],
  ["says yes once more", (date, place) => (date < 0 ? place < 8 : date === 0 && place === 0)],
  ["is out for some days", (date, place) => (date < 1 || date > 4) && place < 8],
  ["was out before the release", (date, place) => date > -4 && place < 8],
  ["always says yes", (date, place) => date >= 0 || place < 8],
  ["gives one number", (date, place) => (date < 0 ? 10 + place : 5)],
])("a detector that %s gives no verdict", (_, bad) => {
  expect(look(daily(-7, 7, (date, place) => ({ bad: bad(date, place) }))).reason).toBe("vanished");
});

test("a failure that is gone holds once its detector is seen to work, and a rare one needs no proof", () => {
  const bad = (date, place) => ({ bad: date < 0 ? place < 8 : date === 5 && place === 0 });
  expect(look(daily(-7, 7, bad)).verdict).toBe("held");
  const rare = (date, place) => ({ bad: date === -3 && place === 0 });
  expect(look(daily(-7, 7, rare), { rule: "no-harm", size: 0.1 }).verdict).toBe("held");
});

test.each(["grader", "model"])("a change of %s gives no verdict, unless the one that stayed shows it too", (label) => {
  const swapped = (date, place) => ({ ...falls(date, place), [label]: date < 0 ? "old" : "new" });
  for (const better of ["lower", "higher"])
    expect(look(daily(-7, 7, swapped), { better }).reason).toBe(`${label}-changed`);
  const half = (isReal) => (date, place) => {
    const isNew = date >= 0 && place % 2 === 1;
    return { [label]: isNew ? "new" : "old", bad: place < (isNew || (isReal && date >= 0) ? 2 : 16) };
  };
  expect(look(daily(-7, 7, half(false))).reason).toBe(`${label}-changed`);
  expect(look(daily(-7, 7, half(true)))).toMatchObject({ verdict: "held", alike: [{ label }] });
});

test("periods that hold different conversations give no verdict", () => {
  const blank = (date, place) => ({ bad: date >= 0 && place > 1 && place < 10 ? "" : place < 10 });
  expect(look(daily(-7, 7, blank)).reason).toBe("unmeasured");

  const usual = daily(-7, 7, (_, place) => ({ bad: place < 10 }));
  const easy = daily(0, 7, (date, place) => ({ session_id: `bot${date}.${place}`, bad: false }));
  expect(look([...usual, ...easy]).reason).toBe("traffic-shift");

  const ends = daily(-1, 0, (date, place) => ({ timestamp: on(0.5), ...falls(date, place) }));
  expect(look([...daily(-7, 7, falls), ...ends]).reason).toBe("straddling");
});

test("a shift in traffic can't give a verdict, nor stop one that holds within each kind", () => {
  // Bugs go badly 3 times in 4 and questions 1 in 4, before the release and after it.
  const mixed = (date, place) => {
    const isBug = place < (date < 0 ? 16 : 4);
    return { category: isBug ? "bug" : "question", bad: place % 4 < (isBug ? 3 : 1) };
  };
  const unmoved = { verdict: "too-early", alike: [{ label: "category", found: { effect: 0 } }] };
  expect(look(daily(-7, 7, mixed))).toMatchObject({ ...unmoved, effect: expect.closeTo(0.3) });
  expect(look(daily(-7, 7, mixed), { better: "higher" })).toMatchObject(unmoved);

  const withBot = (date, place) =>
    date >= 0 && place >= 10 ? { user: "bot", bad: false } : { user: `u${date}.${place}`, bad: place % 2 === 0 };
  expect(look(daily(-7, 7, withBot))).toMatchObject({
    verdict: "too-early",
    effect: 0.25,
    alike: [{ label: "source" }],
  });

  const better = (date, place) => ({ ...mixed(date, place), ...(date >= 0 && { bad: place < 1 }) });
  // Weights of 112 × 28 / 140 on each of 0.5 and 0.25.
  expect(look(daily(-7, 7, better))).toMatchObject({
    verdict: "held",
    alike: [{ found: { effect: expect.closeTo(0.375) } }],
  });
});

test("one main source narrows the claim, and projections are compared with what happened", () => {
  const rows = daily(-7, 7, (date, place) => ({
    ...falls(date, place),
    category: place < (date < 0 ? 5 : 15) ? "bug" : "question",
    user: place < 12 ? "ci" : `u${place}`,
    model: "large",
    grader: "v1",
    cost: (date < 0 ? 1 : 1.5) + place / 100,
  }));
  const projected = (change, relative, measure = "cost") => ({ measure, change, relative });
  const projections = [projected(0.05, true), projected(0.5, false), projected(0.6, true), projected(0, false, "size")];
  const found = look(rows, { projections });
  expect(found).toMatchObject({ verdict: "held", unchecked: ["mode"] });
  expect(found.flags).toMatchObject([{ code: "one-source" }]);
  expect(found.projections.map(({ result }) => result)).toEqual(["above", "consistent", "below", "not-measured"]);
});
