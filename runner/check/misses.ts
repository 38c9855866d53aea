import { lastNumber } from "../../protocols/answers.ts";
import type { Draft } from "../../protocols/draft/draft.ts";
import { labelOf, labelsIn } from "../../protocols/labels.ts";
import type { Protocol } from "../../protocols/protocol.ts";
import { wantedTexts } from "../../trials/graders/text.ts";
import type { Tried } from "./try.ts";

/** Without letter case, and without what a model puts around a word. Signs stay: -3 is not 3. */
const loosely = (text: string): string => text.toLowerCase().replace(/^[\s"'`*]+|[\s"'`*.!]+$/g, "");

/** A test that tried answers fail on their form would measure how answers are written, and not whether they are right. */
export function warnOfMisses(draft: Draft, protocol: Protocol, tried: readonly Tried[]): void {
  const item = protocol.stages[0]?.cases.find(({ id }) => id === tried[0]?.case);
  if (!item) return;
  for (const { name, value, better } of protocol.outcomes) {
    // With several tests, another may be the one that failed.
    const test = value.kind === "tests" && value.tests.length === 1 ? value.tests[0] : undefined;
    if (test?.kind !== "output" || test.match.json !== undefined) continue;
    const { equals, contains, last_number, matches = "" } = test.match;
    const text = equals ?? contains;
    const answers =
      text === undefined
        ? labelsIn(matches).flatMap((label) => labelOf(item, label) ?? [])
        : wantedTexts(text, item, protocol.method);
    if (last_number !== undefined)
      answers.push(lastNumber(wantedTexts(last_number, item, protocol.method)[0] ?? "") ?? "");
    const misses = tried.filter(({ stop, outcomes }) => stop === "completed" && outcomes[name] === 0);
    const near = misses.flatMap(({ arm, output }) => {
      const wanted = answers.find((each) => each && each !== output && loosely(each) === loosely(output));
      return wanted ? `"${arm}" answered ${JSON.stringify(output)} for ${JSON.stringify(wanted)}` : [];
    });
    for (const what of near) {
      draft.warn(
        ["outcomes", name],
        "near-miss",
        `On case "${item.id}", ${what}, which counts as a no: ${test.match.ignore_case ? "punctuation matters" : "letter case and punctuation matter"}.`,
        "Unless that is meant, ask for the exact form in every arm, or allow for it with `ignore_case`, `contains` or `matches`.",
      );
    }
    if (near.length > 0 || misses.length < tried.length || better === "lower" || answers.length === 0) continue;
    draft.warn(
      ["outcomes", name],
      "none-passed",
      `On case "${item.id}", no arm passed ${name}, which looks for ${JSON.stringify(answers[0])}.`,
      "It may be a hard case. But if the answers have the wrong form, every case will fail: fix the prompts or the outcome first.",
    );
  }
}
