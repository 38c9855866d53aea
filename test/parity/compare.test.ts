import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkParity } from "../../parity/compare.ts";
import { settings } from "../../parity/facts.ts";
import { loadParity } from "../../parity/frozen.ts";
import { parityLines } from "../../reports/parity/check.ts";
import { parityLimitations } from "../../reports/parity/differences.ts";
import { scratch, write } from "../lab.ts";

const facts = {
  "env.MODEL": "large",
  "env.WINDOW": "8",
  "probes.search": "hybrid",
  "files.a.json": settings,
  "files.a.json#k": "5",
  "claude.model": "opus",
};
const watch = { files: [], env: [], probes: {} };
const fixture = { format: 1, release: "v1", captured: "2026-01-01T00:00:00.000Z", watch, facts, env: {}, files: {} };

function parityWith(allow, folder = scratch()) {
  write(folder, { "v1.json": JSON.stringify(fixture), "allow.yaml": allow });
  return loadParity({ fixture: join(folder, "v1.json"), allow: join(folder, "allow.yaml") });
}

test("an allowed difference becomes a limitation, and a stale entry fails", () => {
  const parity = parityWith("- { fact: env.WINDOW, production: 8, lab: 04, reason: Too costly. }");
  const allowed = checkParity(parity, { ...facts, "env.WINDOW": "04" }, {});
  expect(allowed.ok).toBe(true);
  expect(parityLimitations(allowed)).toEqual([
    'Allowed difference from release v1: The variable WINDOW is "8" in production, and "04" in the lab. Reason: Too costly.',
  ]);

  const fixed = checkParity(parity, facts, {});
  expect(fixed.ok).toBe(false);
  expect(parityLines(fixed)).toContain("The allow-list entry for env.WINDOW is stale: there is no such difference.");

  const drifted = checkParity(parity, { ...facts, "env.WINDOW": "2" }, {});
  expect(drifted).toMatchObject({ ok: false, differences: [{ lab: "2" }], stale: [{ now: { lab: "2" } }] });
});

test("a missing file is one difference, and a * covers several", () => {
  const { "files.a.json": _, "files.a.json#k": __, ...rest } = facts;
  expect(checkParity(parityWith(""), rest, {}).differences).toMatchObject([{ fact: "files.a.json", lab: null }]);
  const lab = { ...facts, "env.MODEL": null, "env.WINDOW": null };
  expect(checkParity(parityWith("- { fact: env.*, reason: Unused. }"), lab, {}).ok).toBe(true);
});

test("the entry that a message offers covers the difference once it has a reason", () => {
  const folder = scratch();
  const parity = parityWith("", folder);
  const value = fc.oneof(fc.string({ unit: "grapheme-ascii" }), fc.constantFrom(null, "null", "1.0", "a\nb", "\u001b"));
  fc.assert(
    fc.property(value, (lab) => {
      const seen = { ...facts, "env.MODEL": lab };
      const offered = parityLines(checkParity(parity, seen, {})).filter((line) => line.startsWith("    "));
      const entry = offered.join("\n");
      expect(() => parityWith(entry, folder)).toThrow("has no reason yet");
      expect(checkParity(parityWith(entry.replace(/TODO$/, "Harmless."), folder), seen, {}).ok).toBe(true);
    }),
    { seed: 4, numRuns: 10 },
  );
});

test.each([
  ["env.WINDOW", { "env.WINDOW": "16" }, [], []],
  ["files.a.json", { "files.a.json#k": "9", "probes.search": "keyword" }, [], ["probes.search"]],
  ["env.ANTHROPIC_MODEL", { "claude.model": "haiku" }, [], ["claude.model"]],
  ["setup", { "files.a.json#k": "9" }, [], ["files.a.json#k"]],
  ["image", { "env.MODEL": "small", "probes.search": "keyword" }, ["env.MODEL"], ["probes.search"]],
  ["env.WINDOW", { "files.a.json#k": "9", "claude.model": "haiku" }, ["claude.model", "files.a.json#k"], []],
  ["files.a", { "files.a.json#k": "9" }, ["files.a.json#k"], []],
  ["limits.seconds", { "probes.search": "keyword" }, ["probes.search"], []],
])("an arm that changes %s and shows %j", (change, moved, failed, followed) => {
  const arms = { arm: { facts: { ...facts, ...moved }, against: "baseline", changes: [change] } };
  const report = checkParity({ ...fixture, allow: [] }, facts, arms);
  expect(report.differences.map(({ fact }) => fact)).toEqual(failed);
  expect(report.followed.map(({ fact }) => fact)).toEqual(followed);
  expect(report.ok).toBe(failed.length === 0);
});

test("an arm is held to the arm that it builds on, and only its own entry excuses it", () => {
  const wide = { facts: { ...facts, "env.WINDOW": "16" }, against: "baseline", changes: ["env.WINDOW"] };
  const both = { facts: { ...wide.facts, "env.MODEL": "small" }, against: "wide", changes: ["image"] };
  const check = (entry) =>
    checkParity({ ...fixture, allow: [{ reason: "Part of it.", ...entry }] }, facts, { wide, both });
  expect(check({ fact: "env.MODEL" }).differences).toMatchObject([{ fact: "env.MODEL", arm: { name: "both" } }]);
  expect(check({ fact: "env.MODEL", arm: "both" }).ok).toBe(true);
});
