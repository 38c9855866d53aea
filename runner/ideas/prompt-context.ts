import { type Idea, isTaken, plainWords } from "../../archive/ideas/idea.ts";
import { examplesOf, type Mode } from "../../mining/failures/modes.ts";
import type { Parity } from "../../parity/frozen.ts";
import type { PromptSection } from "../study/gates/sections.ts";
import { type Drafter, withheld } from "./drafter.ts";

// All that the drafter is ever shown. No case, outcome, grader, trial or finding is in it.

const maxExamples = 5;

export function loadFixture({ template }: Drafter): Parity | undefined {
  const { parity } = template.frozen.protocol;
  return parity && JSON.parse(template.read(parity.frozen).toString());
}

export function productContext(drafter: Drafter): PromptSection[] {
  const product = { description: drafter.drafting.product, production: loadFixture(drafter)?.facts };
  return [
    { name: "product", share: 1, value: product },
    { name: "parts", share: 4, value: drafter.template.parts },
  ];
}

/** Undefined if all that is known of the mode is held out. */
export function modeContext({ redact }: Drafter, mode: Mode): PromptSection | undefined {
  const examples = examplesOf(mode, 4 * maxExamples)
    .map(({ tool, call, quote }) => ({ tool, call, quote }))
    .filter(({ call = "", quote }) => redact(call) !== withheld && redact(quote) !== withheld)
    .slice(0, maxExamples);
  if (examples.length === 0) return undefined;
  const { kind, title, conversations } = mode;
  return { name: "failure", share: 2, value: { kind, title: redact(title), conversations, examples } };
}

export function ideaContext({ redact }: Drafter, { title, part, change, removal }: Idea): object {
  return { title: redact(title), part, change: redact(change), removal };
}

/** These ideas, those that share most words with `near` first, since a long list is cut. Of a result, only its verdict. */
export function archiveContext(drafter: Drafter, ideas: readonly Idea[], near: string): PromptSection {
  const words = new Set(plainWords(near).split(" "));
  const closeness = ({ title, change, mode }: Idea): number => {
    const own = new Set(plainWords(`${title} ${change} ${mode}`).split(" "));
    return [...own].filter((word) => words.has(word)).length / Math.sqrt(own.size);
  };
  const value = ideas
    .filter(isTaken)
    .map((idea) => ({ idea, closeness: closeness(idea) }))
    .sort((a, b) => b.closeness - a.closeness)
    // An id is made of its title's words.
    .filter(({ idea }) => drafter.redact(idea.id) !== withheld)
    .map(({ idea }) => ({
      id: idea.id,
      ...ideaContext(drafter, idea),
      verdict: idea.verdict ?? undefined,
      disproved: idea.premise && drafter.redact(idea.premise),
    }));
  return { name: "archive", share: 3, value };
}
