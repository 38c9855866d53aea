import { hash } from "node:crypto";
import { parseXml, XmlElement, XmlError } from "@rgrove/parse-xml";
import { InputError } from "../../common/errors.ts";
import { counted, listed } from "../../common/text.ts";
import { maxLevels, tooDeep } from "../../input/limits.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import { Source } from "../read/source.ts";

const bestFirst = ["skipped", "pass", "error", "failure"] as const;

interface Test {
  ending: (typeof bestFirst)[number];
  entry: LoggedTrial;
}

/** One report, or a folder of them. A test that is in several reports has been repeated. */
export function readJunit(source: Source): ResultLog {
  const entries: LoggedTrial[] = [];
  const repeated = new Set<string>();
  const stamped: string[] = [];
  for (const file of source.names ? source.paths(/\.xml$/i) : [source.path]) {
    const text = (source.names ? new Source(file) : source).takeText();
    const tests = new Map<string, Test>();
    for (const test of testsIn(file, rootOf(file, text), [], 1)) {
      const before = tests.get(test.entry.id);
      if (before) repeated.add(test.entry.id);
      // pytest writes a failed attempt that it will rerun as a test that passed, so these can't be read as repeats.
      if (!before || bestFirst.indexOf(test.ending) > bestFirst.indexOf(before.ending)) tests.set(test.entry.id, test);
    }
    for (const { entry } of tests.values()) entries.push(entry);
    stamped.push(/<testsuites?\s[^<]*\btimestamp="\d/.test(text) ? hash("sha256", text) : "");
  }
  const note = `${source.path} repeats ${counted(repeated.size, "test name")} (${listed([...repeated], 3)}); each counts once, by its worst result.`;
  // Reports that say when they were run, and agree in every byte, are copies.
  return { entries, id: stamped.every(Boolean) ? stamped.join() : undefined, notes: repeated.size ? [note] : [] };
}

function* testsIn(file: string, element: XmlElement, suites: readonly string[], level: number): Generator<Test> {
  if (level > maxLevels) throw tooDeep({ file });
  if (element.name === "testcase") yield testOf(element, suites);
  else {
    const name = element.name === "testsuite" ? element.attributes.name : undefined;
    for (const child of childrenOf(element)) yield* testsIn(file, child, name ? [...suites, name] : suites, level + 1);
  }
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

function testOf(element: XmlElement, suites: readonly string[]): Test {
  const { name = "", status, file } = element.attributes;
  const suite = suites.join(" > ");
  const classname = element.attributes.classname || suite;
  const child = (tag: string): XmlElement | undefined => childrenOf(element).find((one) => one.name === tag);
  const unrun = status === "notrun" || status === "disabled" ? "skipped" : "pass";
  const ending = (["failure", "error", "skipped"] as const).find(child) ?? unrun;
  // Node's own runner calls every class "test", and names the group in the suite alone.
  const group = classname === "test" ? suite : classname;
  const reason = child(ending)?.attributes.message || ending;
  const module = ending === "error" || ending === "failure" ? brokenModule(name, group, reason) : undefined;
  const mark = module ? "error" : ending;
  const entry: LoggedTrial = {
    id: name && group ? `${group}::${name}` : name || (module ?? ""),
    fields: { name, classname, suite, file },
    scores: { pass: ending === "pass" },
    record: element.attributes,
    trouble: mark === "error" || mark === "skipped" ? { mark, reason } : undefined,
    module,
  };
  return { ending, entry };
}

/** The module or class, if this failure is how a runner reports that it could not load or set up the whole of it. */
function brokenModule(name: string, classname: string, message: string): string | undefined {
  // pytest, and then vitest, which names a file's own failure after the file.
  if (message === "collection failure" || (name === classname && /\.[cm]?[jt]sx?$/.test(name))) return name;
  return name === "" || name === "initializationError" ? classname : undefined;
}
