import type { Case, Protocol, Stage } from "../../protocols/protocol.ts";
import { maxComparisons } from "../record/try.ts";
import { caseFingerprint, clusterFingerprint, legacyCaseFingerprint, narrowerFingerprints } from "./fingerprints.ts";
import type { Use } from "./ledger.ts";

/** Some cases, indexed so that they can be looked up in the ledger's uses. They may be a stage's, or a pool's. */
export class CaseSet {
  readonly cases: readonly Case[];
  readonly #byCase = new Map<string, Case[]>();
  readonly #byCluster = new Map<string, Case[]>();
  readonly #byLegacy = new Map<string, Case[]>();

  constructor(protocol: Pick<Protocol, "workspaces">, stage: Pick<Stage, "cluster">, cases: readonly Case[]) {
    this.cases = cases;
    const narrower = new Map<string, Case[]>();
    for (const item of cases) {
      for (const key of narrowerFingerprints(protocol, item)) addTo(narrower, key, item);
      addTo(this.#byCase, caseFingerprint(protocol, item), item);
      const cluster = clusterFingerprint(stage, item);
      if (cluster) addTo(this.#byCluster, cluster, item);
    }
    // A column that is not needed to tell a case from the others does not make it new.
    for (const [key, items] of narrower) if (items.length === 1 && !this.#byCase.has(key)) this.#byCase.set(key, items);
  }

  /** The cases that a use ran. */
  ranIn(use: Use): Case[] {
    const index = this.#indexFor(use);
    return [...keysOf(use)].flatMap((key) => index.get(key) ?? []);
  }

  /** The cases that a use ran, or that share a cluster with one that it ran. */
  touchedBy(use: Use): Set<Case> {
    const index = this.#indexFor(use);
    return new Set([...keysOf(use)].flatMap((key) => index.get(key) ?? this.#byCluster.get(key) ?? []));
  }

  /** Whether it has every case and cluster that a use ran. */
  includesAll(use: Use): boolean {
    const index = this.#indexFor(use);
    return [...keysOf(use)].every((key) => index.has(key) || this.#byCluster.has(key));
  }

  /** How many more comparisons each case can serve as a held-out case. At 0 it is worn out. */
  usesLeft(uses: readonly Use[]): Map<Case, number> {
    const served = new Map(this.cases.map((item) => [item, new Set<string>()]));
    for (const use of uses.filter(hasRun)) {
      for (const item of this.touchedBy(use)) {
        const comparisons = served.get(item);
        if (!comparisons || comparisons.size >= maxComparisons) continue;
        for (const { comparison } of use.arms) comparisons.add(comparison);
      }
    }
    return new Map([...served].map(([item, { size }]) => [item, Math.max(0, maxComparisons - size)]));
  }

  #indexFor({ legacy }: Use): Map<string, Case[]> {
    if (!legacy) return this.#byCase;
    if (this.#byLegacy.size === 0)
      for (const item of this.cases) addTo(this.#byLegacy, legacyCaseFingerprint(item), item);
    return this.#byLegacy;
  }
}

/** A stage that a reviewer blocked has used nothing. */
export function hasRun({ objection }: Pick<Use, "objection">): boolean {
  return objection !== "blocked";
}

function keysOf({ cases }: Use): Set<string> {
  return new Set(cases ? cases.split(" ") : []);
}

function addTo(index: Map<string, Case[]>, key: string, item: Case): void {
  const known = index.get(key);
  if (known) known.push(item);
  else index.set(key, [item]);
}
