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
  const { verdict, effect } = look(daily(-7, 7, (date, place) => ({ bad: date === -4 || date === -5 || place < 2 })));
  expect(effect).toBeGreaterThan(0.25);
  expect(verdict).toBe("too-early");
});

test("a steady drift is flagged, and a step at the release is not", () => {
  expect(look(daily(-7, 7, (date, place) => ({ bad: place < 10 - date }))).flags).toMatchObject([{ code: "trend" }]);
  expect(look(daily(-7, 7, (date, place) => ({ bad: place < (date < 0 ? 12 : 4) + (date % 2) }))).flags).toEqual([]);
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

test("what else changed is flagged, and projections are compared with what happened", () => {
  const rows = daily(-7, 7, (date, place) => ({
    ...falls(date, place),
    category: place < (date < 0 ? 5 : 15) ? "bug" : "question",
    user: place < 12 ? "ci" : `u${place}`,
    model: date < 0 ? "old" : "new",
    grader: date < 3 ? "v1" : "v2",
    cost: (date < 0 ? 1 : 1.5) + place / 100,
  }));
  const projected = (change, relative, measure = "cost") => ({ measure, change, relative });
  const projections = [projected(0.05, true), projected(0.5, false), projected(0.6, true), projected(0, false, "size")];
  const found = look(rows, { projections });
  expect(found).toMatchObject({ verdict: "held", unchecked: ["mode"] });
  expect(found.flags.map(({ code }) => code).join()).toBe(
    "traffic-shift,one-source,one-source,model-changed,grader-changed",
  );
  expect(found.projections.map(({ result }) => result)).toEqual(["above", "consistent", "below", "not-measured"]);
});
