import { wordsIn } from "../../common/text.ts";
import { givenTexts, inputText } from "../../protocols/given.ts";
import type { Case, Protocol } from "../../protocols/protocol.ts";

/** A run of this many words counts as a quotation. */
const quoted = 6;
/** A shorter text, such as the label "yes", is in too much else to be told from it. */
const minCharacters = 8;

function wordsOf(text: string): string[] {
  return wordsIn(text.replace(/\\[nrt]/g, " "));
}

function* runsOf(words: readonly string[], length: number): Generator<string> {
  for (let at = 0; at + length <= words.length; at++) yield words.slice(at, at + length).join(" ");
}

function* phrasesOf(cases: readonly Case[]): Generator<string> {
  for (const text of cases.flatMap((item) => [...givenTexts(item), ...Object.values(item.labels)])) {
    const words = wordsOf(text);
    if (words.join(" ").length >= minCharacters) yield* runsOf(words, Math.min(quoted, words.length));
  }
}

/**
 * Tells whether a text quotes an input or a label that only held-out cases have. Those are a replication's cases, or
 * all of them in a protocol that has none. What is in `known` is no secret.
 */
export function quotesHeldOut(protocols: readonly Protocol[], known: string): (text: string) => boolean {
  const held: Case[][] = [];
  const others: Case[][] = [];
  for (const { stages } of protocols) {
    const replicates = stages.some(({ role }) => role === "replication");
    for (const { role, cases } of stages) {
      if (!replicates || role === "replication") held.push(cases);
      // A confirmation may run the replication's cases again.
      else if (role !== "confirmation") others.push(cases);
    }
  }
  const phrases = new Set(phrasesOf(held.flat()));
  const heldInputs = new Set(held.flat().map(inputText));
  for (const phrase of phrasesOf(others.flat().filter((item) => !heldInputs.has(inputText(item)))))
    phrases.delete(phrase);
  const quotations = (text: string): string[] => {
    const words = wordsOf(text);
    const runs = Array.from({ length: quoted }, (_, at) => [...runsOf(words, at + 1)]);
    return runs.flat().filter((run) => phrases.has(run));
  };
  for (const phrase of quotations(known)) phrases.delete(phrase);
  return (text) => quotations(text).length > 0;
}
