// Field checks with all three of their looks, and audits of generated telemetry with planted features.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { day } from "../../dist/common/time.js";
import { audit } from "../../dist/field/audit/audit.js";
import { plainEffect, takeLook, verdictOf } from "../../dist/field/look.js";
import { periodOf } from "../../dist/field/period.js";
import { seeded } from "../../dist/stats/random.js";
import { alpha, percent, share, simulatedLimit, table, target, times } from "./common.mjs";

const checks = 500;
const release = Date.parse("2026-03-02T00:00:00Z");
/** Seeded afresh for each row, so that adding one changes no other. */
let random;
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/** `conversation` gets the days since the release, that day's luck, and a draw from 0 to 1 that the whole check shares. */
function simulatedCheck(rule, size, conversation, daily) {
  const plan = { measure: "x", better: "lower", rule, size, looks: [14, 28, 56], alpha, projections: [] };
  const draw = random();
  const conversations = times(112, (index) => {
    const luck = normal();
    return times(daily, () => {
      const days = index - 56 + random();
      const { x, ...labels } = conversation(days, luck, draw);
      const first = release + days * day;
      return { span: { first, last: first }, labels, measures: new Map([["x", x]]) };
    });
  }).flat();
  let [guarded, unguarded] = ["too-early", "too-early"];
  for (const [index, days] of plan.looks.entries()) {
    const periods = [-days, days].map((length) => periodOf(conversations, release, length, ["x"]));
    const look = guarded === "too-early" ? takeLook(plan, index + 1, ...periods) : {};
    guarded = look.verdict ?? guarded;
    if (unguarded === "too-early") unguarded = verdictOf(plan, look.verdict ? look : plainEffect(plan, ...periods));
    if (guarded !== "too-early" && unguarded !== "too-early") break;
  }
  return { guarded, unguarded };
}

const yes = (chance) => Number(random() < chance);
const rate =
  (before, after, swing = 0) =>
  (days, luck) => ({ x: yes((days >= 0 ? after : before) + swing * luck) });
/** `points` is how far it falls in four weeks. */
const trend =
  (points, step = 0) =>
  (days) => ({ x: yes(0.4 - (points / 100) * (days / 28) + (days >= 0 ? step : 0)) });
/** On some day of the first two weeks, or at the release. */
const changed = (label, rateAfter, within) => (days, _, draw) =>
  days < within * draw ? { x: yes(0.3), [label]: "old" } : { x: yes(rateAfter), [label]: "new" };
const dies = (within) => (days, _, draw) => ({ x: days < within * draw ? yes(0.3) : 0 });

const rows = [
  ["30% throughout", "helps", 0.02, rate(0.3, 0.3), "held"],
  ["30% throughout, days vary by 10 points", "helps", 0.02, rate(0.3, 0.3, 0.1), "held"],
  ["a skewed cost that does not change", "helps", 0.02, () => ({ x: Math.exp(1.5 * normal()) }), "held"],
  ...[2, 10].map((points) => [`a trend of -${points} points in 4 weeks`, "helps", 0.02, trend(points), "held"]),
  ["a laxer grader from the release on", "helps", 0.02, changed("grader", 0.15, 0), "held"],
  ["a laxer grader within 2 weeks", "helps", 0.02, changed("grader", 0.15, 14), "held"],
  ["the detector dies at the release", "helps", 0.02, dies(0), "held"],
  ["the detector dies within 2 weeks", "helps", 0.02, dies(14), "held"],
  ["the detector dies within 8 weeks", "helps", 0.02, dies(56), "held"],
  ["30% to 35%", "no-harm", 0.05, rate(0.3, 0.35), "held"],
  ["30% throughout, a stricter grader", "no-harm", 0.05, changed("grader", 0.5, 14), "did-not-hold"],
  ["a gain of 5 points, a trend of +10", "helps", 0.05, trend(-10, -0.05), "did-not-hold"],
  ["30% to 25%", "helps", 0.05, rate(0.3, 0.25), "did-not-hold"],
  ["30% to 20%", "helps", 0.05, rate(0.3, 0.2), "did-not-hold"],
  ["30% to 20%, 40 a day", "helps", 0.05, rate(0.3, 0.2), "did-not-hold", 40],
  ["30% to 10%", "helps", 0.05, rate(0.3, 0.1), "did-not-hold"],
  ["30% to 40%", "helps", 0.05, rate(0.3, 0.4), "held"],
].map(([name, rule, size, conversation, wrong, daily = 20]) => {
  random = seeded(name);
  const found = times(checks, () => simulatedCheck(rule, size, conversation, daily));
  const of = (kind, wanted) => share(found, (each) => each[kind] === wanted);
  target(of("guarded", wrong) <= simulatedLimit(checks), `${name}: ${wrong} too often`);
  const rates = ["guarded", "unguarded"].flatMap((kind) => ["held", "did-not-hold"].map((each) => of(kind, each)));
  return [name, `${rule} ${size}`, ...rates.map((each) => percent(each))];
});
table(
  `${checks} field checks each, 20 conversations a day`,
  ["truth", "rule", "held", "did-not-hold", "held, with no guards", "did-not-hold, with no guards"],
  rows,
);

const audits = 100;
const folder = mkdtempSync(join(tmpdir(), "lab-bench-"));
const generator = fileURLToPath(new URL("../../examples/field/generate.mjs", import.meta.url));
const audited = times(audits, (seed) => {
  const file = join(folder, "telemetry.csv");
  writeFileSync(file, execFileSync(process.execPath, [generator, "150", String(seed)], { maxBuffer: 2 ** 26 }));
  return audit(folder, { models: {} }, [file]).features.map((each) => ({
    ...each,
    kind: each.feature.replace(/-\d+$/, ""),
  }));
});
rmSync(folder, { recursive: true });
const verdicts = ["helpful", "harmful", "useless", "confounded", "unsettled"];
const planted = [...new Set(audited.flat().map(({ kind }) => kind))].sort().map((name) => {
  const all = audited.flat().filter(({ kind }) => kind === name);
  return [name, all.length, ...verdicts.map((wanted) => all.filter((each) => each.verdict === wanted).length)];
});
table(`${audits} audits of 2,000 conversations and 150 features`, ["planted", "features", ...verdicts], planted);
const isFalse = ({ kind, verdict }) => ["helpful", "harmful"].includes(verdict) && kind !== verdict;
const misled = share(audited, (features) => features.some(isFalse));
console.log(`Audits with any false helpful or harmful: ${percent(misled)}\n`);
target(misled <= simulatedLimit(audits), "audits call a feature helpful or harmful falsely too often");
