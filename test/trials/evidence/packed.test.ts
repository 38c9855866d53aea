import fc from "fast-check";
import { expect, test } from "vitest";
import { packCalls, unpackCalls } from "../../../models/packed.ts";
import { seeded } from "../../../stats/random.ts";

const random = seeded("packed");
const steps = Array.from({ length: 100 }, (_, at) => `Step ${at}: ${Array.from({ length: 40 }, random).join(" ")}\n`);
const history = (turn, from = 0) => steps.slice(Math.max(0, from), turn + 1).join("");
const asked = (content) => ({ request: { messages: [{ role: "user", content }] } });

test.each([
  ["at its end", (turn) => history(turn)],
  ["between a changing head and a changing tail", (turn) => `Turn ${turn}.\n${history(turn)}${100 - turn} are left.`],
  ["while its oldest steps are dropped", (turn) => history(turn, turn - 30)],
  ["by blocks", (turn) => steps.slice(0, turn + 1).map((text) => ({ type: "text", text }))],
  ["with no space in it", (turn) => history(turn).replace(/\s/g, "_")],
  ["by the same character", (turn) => "x".repeat(800 * (turn + 1))],
  ["in turns with a helper's", (turn) => history(turn, turn % 2 ? 0 : 50) + "x ".repeat(600)],
])("one message that grows %s is stored in linear space", (_, contentAt) => {
  const calls = steps.map((_, turn) => asked(contentAt(turn)));
  const packed = packCalls(calls);
  expect(packed.length).toBeLessThan(2 * history(99).length);
  expect(JSON.stringify(unpackCalls(packed)) === JSON.stringify(calls)).toBe(true);
});

test("twice the messages take twice the space", () => {
  const sizeOf = (length) => {
    const messages = Array.from({ length }, (_, turn) => ({ role: "user", content: `${turn}` }));
    const calls = messages.map((_, turn) => ({ request: { messages: messages.slice(0, turn + 1) } }));
    const packed = packCalls(calls);
    expect(unpackCalls(packed).at(-1)).toEqual(calls.at(-1));
    return packed.length;
  };
  expect(sizeOf(400) / sizeOf(200)).toBeLessThan(2.2);
});

test("a secret is masked where two pieces would meet in it", () => {
  const secret = "correct horse battery staple";
  const calls = [asked(`${history(1)}correct horse`), asked(`${history(1)}${secret}`)];
  const packed = packCalls(calls, { PHRASE: secret });
  expect(packed).toContain('"edits"');
  expect(unpackCalls(packed)[1]).toEqual(asked(`${history(1)}[secret PHRASE]`));
});

test("calls that share long stretches come back as they were", () => {
  const stretch = fc.oneof(fc.constantFrom(...steps.slice(0, 3), "😀".repeat(300)), fc.string({ unit: "binary" }));
  const text = fc.array(stretch, { maxLength: 4 }).map((all) => all.join(""));
  const value = fc.oneof(text, fc.array(text, { maxLength: 3 }), fc.jsonValue({ maxDepth: 1 }));
  const message = fc.dictionary(fc.constantFrom("content", "value", "__proto__"), value);
  const request = fc.record({ system: text, messages: fc.array(message, { maxLength: 2 }), input: message });
  const property = fc.property(fc.array(fc.record({ request })), (calls) => {
    expect(JSON.stringify(unpackCalls(packCalls(calls)))).toBe(JSON.stringify(calls));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
