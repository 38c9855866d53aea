// Error rates, coverage and power, through the code that gives verdicts. Exits 1 if a stated target is missed.
// Usage: npm run build && node bench/calibration.mjs [pairs | clusters | numbers | ratios | speed | futility | screen | field]...
import { misses } from "./calibration/common.mjs";

const sections = ["pairs", "clusters", "numbers", "ratios", "speed", "futility", "screen", "field"];
const asked = process.argv.length > 2 ? process.argv.slice(2) : sections;
if (asked.some((name) => !sections.includes(name))) {
  console.error(`The sections are: ${sections.join(", ")}.`);
  process.exit(2);
}
for (const name of asked) await import(`./calibration/${name}.mjs`);
for (const miss of misses) console.error(`Missed: ${miss}`);
process.exitCode = misses.length > 0 ? 1 : 0;
