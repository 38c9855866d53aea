import { agentOfFact, agents } from "../agents/agents.ts";
import { isWithheld } from "../secrets/marks.ts";
import { differing, type Facts, factIn, partlyCompared } from "./facts.ts";
import type { Allowance, Parity } from "./frozen.ts";

export interface Difference {
  fact: string;
  production: string | null;
  lab: string | null;
  /** Set where an arm differs from the one that it is compared with, whose value is `value`. */
  arm?: { name: string; against: string; value: string | null };
}

export interface ParityReport {
  ok: boolean;
  release: string;
  /** How many facts the fixture has. */
  facts: number;
  /** Those among them that are present on both sides, with values that can't be compared. No match is claimed on them. */
  presenceOnly?: string[];
  /** Those that nothing covers. */
  differences: Difference[];
  allowed: (Difference & { reason: string })[];
  /** Entries that cover nothing. `now` is the difference that one names, if only its values are out of date. */
  stale: { entry: Allowance; now?: Difference }[];
  /** What moved with an arm's change, and can be put down to it. */
  followed: Difference[];
  /** Changes to something watched that left every fact as it was. One `fails` the check unless an entry allows it. */
  inert: { arm: string; change: string; fails?: true }[];
}

interface Arm {
  facts: Facts;
  against: string;
  changes: string[];
}

/** Whether the fact is the changed variable or file, or a part of it. */
function isChange(fact: string, change: string): boolean {
  const name = change.replace(/\/$/, "");
  return /^(env|files)\./.test(name) && (fact === name || fact.startsWith(`${name}#`) || fact.startsWith(`${name}/`));
}

function feedsPreset(change: string, fact: string): boolean {
  const preset = agentOfFact(fact)?.parity;
  if (!preset) return false;
  const path = /^files\.(.*)/s.exec(change)?.[1];
  // The folder of the settings may itself be a link.
  if (path) return preset.isSettings(path) || preset.isSettings(`${path}/settings.json`);
  return fact === `${preset.prefix}.${change === `env.${preset.modelVariable}` ? "model" : change}`;
}

/**
 * A probe can depend on anything in the container. A variable or a file follows only from a key whose job is to set it:
 * one that comes along with an image or a service is a second change.
 */
function follows({ fact, lab, arm }: Difference, change: string): boolean {
  const [key] = change.split(".");
  // Not yet in play when the facts are read.
  if (["run", "agent", "prompt", "system", "ok_exit"].includes(key ?? "") || change === "limits.seconds") return false;
  if (fact.startsWith("probes.")) return true;
  const own = agentOfFact(fact) ? fact.replace(/^\w+\./, "") : fact;
  const isVariable = own.startsWith("env.");
  if (key === "secrets") return isVariable && [lab, arm?.value].some(isWithheld);
  if (key === "model") return own === "model" || (isVariable && /MODEL|BASE_URL|API_KEY/.test(fact));
  if (key === "setup" || key === "mounts" || key === "exclude") return !fact.startsWith("env.");
  return feedsPreset(change, fact);
}

function names({ fact, arm }: Allowance, difference: Difference): boolean {
  const named = fact.endsWith("*") ? difference.fact.startsWith(fact.slice(0, -1)) : difference.fact === fact;
  return named && arm === difference.arm?.name;
}

function covers(entry: Allowance, difference: Difference): boolean {
  const holds = (side: "production" | "lab"): boolean => entry[side] === undefined || entry[side] === difference[side];
  return names(entry, difference) && holds("production") && holds("lab");
}

/**
 * The baseline must match production, and each arm the one that it is compared with, but for its change. That change must
 * show, or the arm is the baseline again and passes as harmless; a study of `method` 1 only gets a warning.
 */
export function checkParity(parity: Parity, baseline: Facts, arms: Record<string, Arm>, method = 2): ParityReport {
  const excuses = (entry: Allowance, { arm, change }: ParityReport["inert"][number]): boolean =>
    entry.arm === arm && entry.fact === change;
  const between = (fact: string, lab: Facts): Difference => ({
    fact,
    production: factIn(parity.facts, fact),
    lab: factIn(lab, fact),
  });
  const found = differing(parity.facts, baseline).map((fact) => between(fact, baseline));
  const followed: Difference[] = [];
  const inert: ParityReport["inert"] = [];
  for (const [name, { facts, against, changes }] of Object.entries(arms)) {
    const other = arms[against]?.facts ?? baseline;
    const moved = differing(other, facts);
    for (const fact of moved.filter((fact) => !changes.some((change) => isChange(fact, change)))) {
      const difference = { ...between(fact, facts), arm: { name, against, value: factIn(other, fact) } };
      (changes.some((change) => follows(difference, change)) ? followed : found).push(difference);
    }
    for (const change of changes) {
      const shows = (fact: string): boolean => isChange(fact, change) || feedsPreset(change, fact);
      const watched =
        Object.keys(facts).some(shows) ||
        (parity.watch.preset &&
          agents[parity.watch.preset].parity.variables.some((variable) => change === `env.${variable}`));
      if (!watched || moved.some(shows)) continue;
      const fails = method > 1 && !parity.allow.some((entry) => excuses(entry, { arm: name, change }));
      inert.push({ arm: name, change, ...(fails && { fails }) });
    }
  }

  const differences: Difference[] = [];
  const allowed: ParityReport["allowed"] = [];
  for (const difference of found) {
    const entry = parity.allow.find((entry) => covers(entry, difference));
    if (entry) allowed.push({ ...difference, reason: entry.reason });
    else differences.push(difference);
  }
  // An arm that has stopped is no longer observed, so its entries can't be checked.
  const stale = parity.allow
    .filter((entry) => entry.arm === undefined || Object.hasOwn(arms, entry.arm))
    .filter((entry) => !found.some((difference) => covers(entry, difference)))
    .filter((entry) => !inert.some((change) => excuses(entry, change)))
    .map((entry) => {
      const now = differences.find((difference) => names(entry, difference));
      return now ? { entry, now } : { entry };
    });
  const ok = differences.length === 0 && stale.length === 0 && !inert.some(({ fails }) => fails);
  return {
    ok,
    release: parity.release,
    facts: Object.keys(parity.facts).length,
    presenceOnly: partlyCompared(parity.facts, parity.files).filter(
      (fact) => factIn(baseline, fact) === factIn(parity.facts, fact),
    ),
    differences,
    allowed,
    stale,
    followed,
    inert,
  };
}
