import type { Draft } from "../../protocols/draft/draft.ts";
import { fill, labelOf, labelsIn } from "../../protocols/labels.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import type { Tried } from "./try.ts";

/** Without letter case, and without what a model puts around a word. Signs stay: -3 is not 3. */
const loosely = (text: string): string => text.toLowerCase().replace(/^[\s"'`*]+|[\s"'`*.!]+$/g, "");

/** "Billing." for "billing": a study with such a test measures how answers are written, and not whether they are right. */
export function warnOfNearMiss(draft: Draft, protocol: Protocol, tried: Tried): void {
  const item = protocol.stages[0]?.cases.find(({ id }) => id === tried.case);
  if (!item || tried.stop !== "completed") return;
  for (const { name, value } of protocol.outcomes) {
    // With several tests, another may be the one that failed.
    const test = value.kind === "tests" && value.tests.length === 1 ? value.tests[0] : undefined;
    if (test?.kind !== "output" || test.match.json !== undefined || tried.outcomes[name] !== 0) continue;
    const { equals, contains, matches = "" } = test.match;
    const text = equals ?? contains;
    const answers = text === undefined ? labelsIn(matches).map((label) => labelOf(item, label)) : [fill(text, item)];
    const wanted = answers.find((each) => each && each !== tried.output && loosely(each) === loosely(tried.output));
    if (!wanted) continue;
    draft.warn(
      ["outcomes", name],
      "near-miss",
      `On case "${item.id}", "${tried.arm}" answered ${JSON.stringify(tried.output)} for ${JSON.stringify(wanted)}, which counts as a no: letter case and punctuation matter.`,
      "Unless that is meant, ask for the exact form in every arm, or allow for it with `contains` or `matches`.",
    );
  }
}
