import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import { caseIdentity, plainText } from "../../protocols/identity.ts";
import { labelOf } from "../../protocols/labels.ts";
import { armNamed } from "../../protocols/lookup.ts";
import type { Case, Protocol, Stage, Subject } from "../../protocols/protocol.ts";
import type { Compared } from "./ledger.ts";

// The ledger stores these. To change how one is made is to forget every use that it stood for.

function fingerprint(text: string): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 10);
}

export function caseFingerprint(protocol: Pick<Protocol, "workspaces">, item: Case): string {
  return fingerprint(caseIdentity(protocol, item));
}

/** What a case would be known by if the subject were given one column less, or only its input. */
export function narrowerFingerprints(protocol: Pick<Protocol, "workspaces">, item: Case): Set<string> {
  const narrower = (["variables", "builtFrom"] as const).flatMap((key) => {
    const columns = Object.entries(item[key] ?? {});
    if (key === "builtFrom" && columns.length < 2) return [];
    return columns.map(([name]) => ({ ...item, [key]: Object.fromEntries(columns.filter(([each]) => each !== name)) }));
  });
  if (item.variables) narrower.push({ ...item, variables: undefined });
  return new Set(narrower.map((each) => caseFingerprint(protocol, each)));
}

/** Undefined in a stage that names no `cluster`. */
export function clusterFingerprint({ cluster }: Pick<Stage, "cluster">, item: Case): string | undefined {
  return cluster && fingerprint(JSON.stringify(["cluster", cluster, plainText(labelOf(item, cluster) ?? "")]));
}

/** The fingerprints of these cases and of their clusters. */
export function fingerprintsOf(protocol: Protocol, stage: Stage, cases: readonly Case[]): Set<string> {
  return new Set(
    cases.flatMap((item) => [caseFingerprint(protocol, item), clusterFingerprint(stage, item) ?? []].flat()),
  );
}

/**
 * What an arm and its reference run, whatever they and their models are named. Limits and spacing make no new
 * comparison, unless they are all that the arm changes.
 */
export function comparisonOf(protocol: Protocol, name: string): Pick<Compared, "comparison" | "direction"> {
  const sides = sidesOf(protocol, name);
  return { comparison: fingerprint(sides.toSorted().join()), direction: fingerprint(`>${sides.join()}`) };
}

/** The `direction` of a study that swaps the arm and its reference. */
export function swappedDirection(protocol: Protocol, name: string): string {
  return fingerprint(`>${sidesOf(protocol, name).reverse().join()}`);
}

function sidesOf(protocol: Protocol, name: string): string[] {
  const own = armNamed(protocol, name).subject;
  const other = armNamed(protocol, armNamed(protocol, name).against ?? name).subject;
  const sides = [essenceOf(own), essenceOf(other)];
  return sides[0] === sides[1] && own !== other ? [detailOf(own, other), detailOf(other, own)] : sides;
}

function essenceOf(whole: Subject): string {
  const { limits: _limits, ok_exit: _ok, retry_exit: _retry, secrets: _secrets, models, ...subject } = whole;
  const called = Object.values(models).map(({ alias: _alias, parameters, ...model }) => ({
    ...model,
    parameters: { ...parameters, max_tokens: undefined },
  }));
  return JSON.stringify(JSON.parse(canonicalize([subject, called]) ?? ""), (_, value: unknown) =>
    typeof value === "string" ? value.replace(/\s+/g, " ").trim() : value,
  );
}

/** All of a subject but its models' aliases and the limits that it shares with the other side. */
function detailOf({ limits, models, ...subject }: Subject, other: Subject): string {
  const shared = new Map(Object.entries(other.limits));
  const own = Object.entries(limits).filter(([name, value]) => shared.get(name) !== value);
  const called = Object.values(models).map(({ alias: _, ...model }) => model);
  return canonicalize([subject, called, Object.fromEntries(own)]) ?? "";
}

/** A case as version 0.1.0 knew it. */
export function legacyCaseFingerprint({ input, workspace }: Case): string {
  return fingerprint(JSON.stringify([input.toLowerCase().replace(/\s+/g, ""), workspace]));
}

/** A comparison as version 0.1.0 knew it, which is also its direction. */
export function legacyComparison(protocol: Protocol, name: string): string {
  const { against, changes } = armNamed(protocol, name);
  const isAboutLimits = changes.some((change) => change.startsWith("limits."));
  const sides = [name, against ?? name].map((side) => {
    const { limits, models, ...subject } = armNamed(protocol, side).subject;
    return [subject, Object.values(models).map(({ alias: _, ...model }) => model), isAboutLimits && limits];
  });
  return fingerprint(JSON.stringify(sides));
}

/** Every `comparison` under which the ledger may hold an arm. */
export function comparisonKeys(protocol: Protocol, arm: string): string[] {
  return [comparisonOf(protocol, arm).comparison, legacyComparison(protocol, arm)];
}

/** Every `direction` under which the ledger may hold an arm. */
export function directionKeys(protocol: Protocol, arm: string): string[] {
  return [comparisonOf(protocol, arm).direction, legacyComparison(protocol, arm)];
}
