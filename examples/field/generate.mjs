// Makes up four weeks of telemetry around a release on 2026-03-02. None of it comes from a real product.
// Usage: node generate.mjs [FEATURES] [SEED] > telemetry.csv
import { createHash } from "node:crypto";

const [count = 12, seed = 1] = process.argv.slice(2).map(Number);
const conversations = 2000;
const start = Date.parse("2026-02-16T00:00:00Z");
const day = 86_400_000;

let [pool, drawn] = [Buffer.alloc(0), 0];
function random() {
  if (drawn % 4096 === 0) pool = createHash("shake256", { outputLength: 16_384 }).update(`${seed} ${drawn}`).digest();
  return pool.readUInt32BE((drawn++ % 4096) * 4) / 2 ** 32;
}
const chance = (probability) => random() < probability;

// A feature's name says what was planted. Only the first three change the outcome.
const planted = ["helpful", "helpful", "harmful", "ignored", "confounded", "confounded", "easy-work"];
const features = Array.from({ length: count }, (_, index) => {
  const kind = planted[index] ?? (index % 15 === 0 ? "confounded" : "idle");
  return { kind, name: `${kind}-${index + 1}`, rate: kind === "idle" ? 0.005 + 0.5 * random() ** 2 : 0.2 };
});

console.log("session_id,timestamp,mode,category,user,model,trouble,fired,followed,resolved,lost_rule,cost,generated");
for (let index = 0; index < conversations; index++) {
  const time = start + Math.floor(((index + random()) / conversations) * 28 * day);
  const isAfter = time >= start + 14 * day;
  const category = chance(0.4) ? "question" : chance(0.5) ? "bug" : "refactor";
  const trouble = chance(0.2);
  const fired = features.filter(({ kind, rate }) => {
    if (kind === "confounded") return chance(trouble ? 0.6 : 0.03);
    return chance(kind === "easy-work" ? (category === "question" ? 0.6 : 0.05) : rate);
  });
  const followed = fired.filter(({ kind }) => chance(kind === "ignored" ? 0.005 : 0.6));
  const lift = fired.reduce((sum, { kind }) => sum + ({ helpful: 0.2, harmful: -0.2 }[kind] ?? 0), 0);
  const row = [
    `s${index + 1}`,
    new Date(time).toISOString(),
    chance(0.3) ? "headless" : "interactive",
    category,
    `user-${Math.floor(random() * 40)}`,
    "large",
    trouble,
    fired.map(({ name }) => name).join(";"),
    followed.map(({ name }) => name).join(";"),
    chance((category === "question" ? 0.65 : 0.45) - (trouble ? 0.25 : 0) + lift),
    chance(isAfter ? 0.08 : 0.25),
    ((isAfter ? 0.23 : 0.2) * (0.5 + random())).toFixed(4),
    true,
  ];
  console.log(row.join(","));
}
