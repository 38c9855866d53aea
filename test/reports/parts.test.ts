import fc from "fast-check";
import { expect, test } from "vitest";
import { effects } from "../../reports/pages/effects.ts";
import { excerpt, html, serialised } from "../../reports/pages/html.ts";
import { list } from "../../reports/pages/parts.ts";
import { proseOf } from "../../reports/pages/prose.ts";
import { bullets, plain, table } from "../../reports/text/markdown.ts";
import { transcriptOf } from "../../reports/trials/transcript.ts";
import { compare } from "../../studies/verdicts/compare.ts";

const written = (content, redact = (text) => text) => serialised(html`${content}`, redact);
const unescaped = (text) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const seeded = { seed: 9, numRuns: 150 };

test("whatever text the findings quote comes out as that text, in the same tags", () => {
  const pieces = [..."<>&\"'`*_|\\[]()#-+=~!:. a1", "&amp;", "<b>", "```", "http://x", "1."];
  const texts = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 10 }).filter((text) => text.trim());
  const page = (text) => written(proseOf([plain(text), bullets([text]), table(["h"], [[text]])].join("\n\n")).opening);
  fc.assert(
    fc.property(texts, (text) => {
      expect(page(text).match(/<[^>]*>/g)).toEqual(page("Z").match(/<[^>]*>/g));
      expect(unescaped(page(text))).toBe(page("Z").replaceAll("Z", () => text.replace(/\s+/g, " ").trim()));
    }),
    seeded,
  );
});

test("hidden characters are shown, long things are bounded, and the guard sees a text before it is cut", () => {
  expect(written("a\u202eb\u200bc\x1b[0m\0\u{e0041}")).toBe("a\\u202eb\\u{200b}c\\u001b[0m\\u0000\\u{e0041}");
  const text = `12345678"secret"${"x".repeat(99)}end`;
  expect(written(excerpt(text, 24), (whole) => whole.replace('"secret"', "[..]"))).toBe(
    "12345678[..]\n[… the middle is left out …]\nxxxxxxxxxend",
  );
  expect(written(list(Array(300).fill("x")))).toContain("leaves out 50 more items");
});

const question = { arm: "new", against: "baseline", outcome: "ok", alpha: "0.05", arms: 1, seed: "s" };
const rules = [
  { rule: "helps", min_effect: "0.2" },
  { rule: "no-harm", margin: "0.1", by: "bound", at_ceiling: "pass" },
  { rule: "threshold", side: "at_most", value: "0.5", by: "estimate" },
];
const better = fc.constantFrom("higher", "lower");

test("the 2×2 table counts the pairs, whichever way is better", () => {
  const side = fc.constantFrom(0, 1, "crashed");
  fc.assert(
    fc.property(fc.array(fc.tuple(side, side), { minLength: 1, maxLength: 30 }), better, (sides, better) => {
      const reading = (value) => (value === "crashed" ? value : { value });
      const pairs = sides.map(([baseline, arm]) => ({ baseline: reading(baseline), arm: reading(arm) }));
      const comparison = compare({ ...question, method: 2, rule: rules[0], better, scale: "binary" }, pairs);
      const said = sides.map((pair) =>
        pair.map((value) => (value === "crashed" ? +(better === "lower") : value)).join(""),
      );
      const cells = [...written(effects([{ comparison }])).matchAll(/<b>(\d+)</g)].map(([, count]) => Number(count));
      expect(cells).toEqual(["11", "10", "01", "00"].map((kind) => said.filter((each) => each === kind).length));
    }),
    { ...seeded, numRuns: 40 },
  );
});

test("a plot stays on its axis, with the estimate on its true side of the threshold, for every rule and scale", () => {
  const side = fc.record({ value: fc.integer({ min: 0, max: 1 }), per: fc.integer({ min: 0, max: 2 }) });
  const scale = fc.constantFrom("binary", "numeric", "ratio");
  const all = fc.array(fc.record({ baseline: side, arm: side }), { maxLength: 6 });
  fc.assert(
    fc.property(all, fc.constantFrom(...rules), scale, better, (pairs, rule, scale, better) => {
      const comparison = compare({ ...question, method: 2, rule, better, scale }, pairs);
      const page = written(effects([{ comparison }]));
      expect(page).not.toMatch(/NaN|Infinity|undefined/);
      for (const [, place] of page.matchAll(/="(-?[\d.]+)%"/g)) expect(Math.abs(place - 50)).toBeLessThanOrEqual(50);
      const [dot, line] = [/cx="([\d.]+)/, /"threshold" x1="([\d.]+)/].map((place) => place.exec(page)?.[1]);
      if (!dot) return void expect(page).toContain("No estimate");
      const threshold = Number(rule.min_effect ?? rule.value ?? -rule.margin);
      expect(Math.sign(dot - line)).toBe(Math.sign(Number((comparison.effect - threshold).toFixed(9))));
    }),
    { ...seeded, numRuns: 60 },
  );
});

test("a transcript tells each message once, and keeps a message that comes twice", () => {
  const ask = { role: "user", content: "go" };
  const use = { role: "assistant", content: [{ type: "tool_use", id: "1", name: "ls", input: { at: "src" } }] };
  const result = { role: "user", content: [{ type: "tool_result", tool_use_id: "1", content: "a.ts" }] };
  const call = (messages, text, toolCalls = []) => ({
    alias: "m",
    request: { system: "rules", messages },
    text,
    toolCalls,
  });
  const turns = transcriptOf([call([ask], "", [{ name: "ls", input: "src" }]), call([ask, use, result, ask], "done")]);
  expect(turns.map(({ speaker, text }) => `${speaker}: ${text}`)).toEqual([
    ...["system: rules", "user: go", 'model m calls ls: "src"'],
    ...["tool: a.ts", "user: go", "model m: done"],
  ]);
});
