import { execFile } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { jsonLines, readLines } from "../../input/lines.ts";
import { parseLooseJson } from "../../input/loose-json.ts";
import { decodeText } from "../../input/text.ts";
import { longTest, main, scratch } from "../lab.ts";

const table = `case,baseline,new\n${Array.from({ length: 20_000 }, (_, at) => `case-${at},0,1\n`).join("")}`;

function shell(script, input = "") {
  const options = { cwd: scratch({ "r.csv": table }), timeout: 100_000 };
  const args = [
    "-c",
    `node=$0 main=$1; lab() { "$node" "$main" analyze --json "$@"; }; ${script}`,
    process.execPath,
    main,
  ];
  return new Promise((resolve) => {
    execFile("bash", args, options, (_, stdout) => resolve(JSON.parse(stdout))).stdin.end(input);
  });
}

longTest.each([
  ["a slow command", "lab <(head -n 5 r.csv; sleep 4; tail -n +6 r.csv)"],
  ["standard input", "cat r.csv | lab /dev/stdin"],
  ["standard input that is a socket", "lab /dev/stdin", table],
  ["a named pipe whose writer comes later", "mkfifo p; (sleep 1; cat r.csv > p) & lab p"],
  ["a named pipe whose writer is slow", "mkfifo p; (sleep 5; cat r.csv) > p & lab p"],
])("%s is read to its end", async (_, script, input = "") => {
  expect((await shell(script, input)).comparisons[0].pairs).toBe(20_000);
});

longTest("a named pipe with no writer is refused", async () => {
  const { error } = await shell("mkfifo p; lab p");
  expect(error.message).toBe("This is a named pipe, and nothing is writing to it.");
});

test("JSON Lines give their values and line numbers, whatever ends the lines", () => {
  const property = fc.property(
    fc.array(fc.string({ unit: "grapheme" })),
    fc.constantFrom("\n", "\r\n", "\r"),
    (texts, end) => {
      const bytes = Buffer.from(texts.map((text) => JSON.stringify(text)).join(end + end));
      expect([...jsonLines(bytes, (text) => JSON.parse(text))]).toEqual(texts.map((text, at) => [text, 2 * at + 1]));
    },
  );
  fc.assert(property, { seed: 1 });
});

test("streamed lines resume from any line's end, across chunks", () => {
  const lines = ["é".repeat(700_000), "a", "漢".repeat(900_000), "unfinished"];
  const file = join(scratch({ f: lines.join("\n") }), "f");
  const read = [...readLines(file, 0)];
  expect(read.map(({ text }) => text)).toEqual(lines);
  expect(read.at(-1).end).toBeUndefined();
  expect([...readLines(file, read[1].end)]).toEqual(read.slice(2));
});

test("text is UTF-8, or UTF-16 with a mark", () => {
  const marked = Buffer.from("\ufeffé", "utf16le");
  const saved = [Buffer.from("é"), Buffer.from("\ufeffé"), marked, Buffer.from(marked).swap16()];
  expect(saved.map(decodeText)).toEqual(["é", "é", "é", "é"]);
  expect([Buffer.from("é", "latin1"), Buffer.from("a", "utf16le")].map(decodeText)).toEqual([undefined, undefined]);
});

test("Python's NaN is read, and text that holds the word is left alone", () => {
  expect(parseLooseJson("f", '{"a\\"NaN": NaN, "b": [-Infinity, "NaN\\\\", NaN],}')).toEqual({
    'a"NaN': "NaN",
    b: ["-Infinity", "NaN\\", "NaN"],
  });
  expect(() => parseLooseJson("f", '{"a": NaN,\n"b"}', 3)).toThrow(
    expect.objectContaining({ problem: expect.objectContaining({ at: { file: "f", line: 4 } }) }),
  );
});
