import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import { InputError } from "../../common/errors.ts";
import { counted, listed } from "../../common/text.ts";
import { maxLevels, tooDeep } from "../../input/limits.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import { Source } from "../read/source.ts";

const bestFirst = ["skipped", "pass", "error", "failure"] as const;
type Ending = (typeof bestFirst)[number];

/** One report, or a folder of them. */
export function readJunit(source: Source): ResultLog {
  const operand = source.path;
  const tests = new Map<string, { ending: Ending; entry: LoggedTrial }>();
  const repeated = new Set<string>();
  const visit = (element: XmlElement, suites: readonly string[], level = 1): void => {
    if (level > maxLevels) throw tooDeep({ file: operand });
    if (element.name !== "testcase") {
      const name = element.name === "testsuite" ? element.attributes.name : undefined;
      for (const child of childrenOf(element)) visit(child, name ? [...suites, name] : suites, level + 1);
      return;
    }
    const test = testOf(element, suites);
    const before = tests.get(test.entry.id);
    if (before) repeated.add(test.entry.id);
    // pytest writes a failed attempt that it will rerun as a test that passed, so these can't be read as repeats.
    if (!before || bestFirst.indexOf(test.ending) > bestFirst.indexOf(before.ending)) tests.set(test.entry.id, test);
  };
  for (const file of source.names ? source.paths(/\.xml$/i) : [operand]) {
    visit(rootOf(file, (source.names ? new Source(file) : source).text), []);
  }
  const note = `${operand} repeats ${counted(repeated.size, "test name")} (${listed([...repeated], 3)}); each counts once, by its worst result.`;
  return {
    entries: [...tests.values()].map(({ entry }) => entry),
    notes: repeated.size ? [note] : [],
  };
}

function childrenOf(element: XmlElement): XmlElement[] {
  return element.children.filter((child) => child instanceof XmlElement);
}

function rootOf(file: string, text: string): XmlElement {
  try {
    // Test runners copy a program's colour codes into the report, though XML forbids them.
    const { root } = parseXml(text.replace(/(?![\t\n\r])\p{Cc}|&#(27|x1b);/giu, ""));
    if (root?.name === "testsuites" || root?.name === "testsuite") return root;
    const message = `This XML is no JUnit report: it starts with <${root?.name}>, and not <testsuites> or <testsuite>.`;
    throw new InputError({ code: "unknown-format", at: { file }, message, hint: "Use the runner's JUnit reporter." });
  } catch (error) {
    if (error instanceof RangeError) throw tooDeep({ file });
    if (!(error instanceof XmlError)) throw error;
    throw new InputError({
      code: "bad-xml",
      at: { file, line: error.line, column: error.column },
      message: `This is not valid XML: ${error.message.split(" (line ")[0]}.`,
      hint: "If the run that writes it was cut short or is still going, let it finish.",
    });
  }
}

function testOf(element: XmlElement, suites: readonly string[]): { ending: Ending; entry: LoggedTrial } {
  const { name = "", status, file } = element.attributes;
  const suite = suites.join(" > ");
  const classname = element.attributes.classname || suite;
  const child = (tag: string): XmlElement | undefined => childrenOf(element).find((one) => one.name === tag);
  const unrun = status === "notrun" || status === "disabled" ? "skipped" : "pass";
  const ending = (["failure", "error", "skipped"] as const).find(child) ?? unrun;
  // Node's own runner calls every class "test", and names the group in the suite alone.
  const group = classname === "test" ? suite : classname;
  const reason = child(ending)?.attributes.message || ending;
  const entry: LoggedTrial = {
    id: name && group ? `${group}::${name}` : name,
    fields: { name, classname, suite, file },
    scores: { pass: ending === "pass" },
    trouble: ending === "error" || ending === "skipped" ? { mark: ending, reason } : undefined,
  };
  return { ending, entry };
}
