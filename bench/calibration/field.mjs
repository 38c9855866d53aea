// Field checks with all three of their looks, and audits of generated telemetry with planted features.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { day } from "../../dist/common/time.js";
import { audit } from "../../dist/field/audit/audit.js";
import { takeLook } from "../../dist/field/look.js";
import { periodOf } from "../../dist/field/period.js";
import { seeded } from "../../dist/stats/random.js";
import { alpha, percent, share, simulatedLimit, table, target, times } from "./common.mjs";

const checks = 1000;
const release = Date.parse("2026-03-02T00:00:00Z");
const random = seeded("field");
const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

function verdict(rule, size, value) {
  const plan = { measure: "x", better: "lower", rule, size, looks: [14, 28, 56], alpha, projections: [] };
  const conversations = times(112, (index) => {
    const luck = normal();
    return times(20, () => {
      const first = release + (index - 56 + random()) * day;
      return { span: { first, last: first }, labels: {}, measures: new Map([["x", value(index >= 56, luck)]]) };
    });
  }).flat();
  for (const [index, days] of plan.looks.entries()) {
    const periods = [-days, days].map((length) => periodOf(conversations, release, length, ["x"]));
    const { verdict = "too-early" } = takeLook(plan, index + 1, ...periods);
    if (verdict !== "too-early") return verdict;
  }
  return "too-early";
}

const rate =
  (before, after, swing = 0) =>
  (isAfter, luck) =>
    Number(random() < (isAfter ? after : before) + swing * luck);
const rows = [
  ["30% throughout", "helps", 0.02, rate(0.3, 0.3), "held"],
  ["30% throughout, days vary by 10 points", "helps", 0.02, rate(0.3, 0.3, 0.1), "held"],
  ["a skewed cost that does not change", "helps", 0.02, () => Math.exp(1.5 * normal()), "held"],
  ["30% to 35%", "no-harm", 0.05, rate(0.3, 0.35), "held"],
  ["30% to 25%", "helps", 0.05, rate(0.3, 0.25), "did-not-hold"],
  ["30% to 20%", "helps", 0.05, rate(0.3, 0.2), "did-not-hold"],
].map(([name, rule, size, value, wrong]) => {
  const found = times(checks, () => verdict(rule, size, value));
  const of = (wanted) => share(found, (each) => each === wanted);
  target(of(wrong) <= simulatedLimit(checks), `${name}: ${wrong} too often`);
  return [name, `${rule} ${size}`, ...["held", "did-not-hold", "too-early"].map((each) => percent(of(each)))];
});
table(
  `${checks} field checks each, 20 conversations a day`,
  ["truth", "rule", "held", "did-not-hold", "too-early"],
  rows,
);

const audits = 100;
const folder = mkdtempSync(join(tmpdir(), "lab-bench-"));
const generator = fileURLToPath(new URL("../../examples/field/generate.mjs", import.meta.url));
const judged = times(audits, (seed) => {
  const file = join(folder, "telemetry.csv");
  writeFileSync(file, execFileSync(process.execPath, [generator, "150", String(seed)], { maxBuffer: 2 ** 26 }));
  return audit(folder, { models: {} }, [file]).features.map((each) => ({
    ...each,
    kind: each.feature.replace(/-\d+$/, ""),
  }));
});
rmSync(folder, { recursive: true });
const verdicts = ["helpful", "harmful", "useless", "confounded", "unsettled"];
const planted = [...new Set(judged.flat().map(({ kind }) => kind))].sort().map((name) => {
  const all = judged.flat().filter(({ kind }) => kind === name);
  return [name, all.length, ...verdicts.map((wanted) => all.filter((each) => each.verdict === wanted).length)];
});
table(`${audits} audits of 2,000 conversations and 150 features`, ["planted", "features", ...verdicts], planted);
const isFalse = ({ kind, verdict }) => ["helpful", "harmful"].includes(verdict) && kind !== verdict;
const misled = share(judged, (features) => features.some(isFalse));
console.log(`Audits with any false helpful or harmful: ${percent(misled)}\n`);
target(misled <= simulatedLimit(audits), "audits call a feature helpful or harmful falsely too often");
