/** How a verdict or a state is coloured, on a page and in a terminal alike. */
export type Tone = "good" | "bad" | "open" | "neutral";

const words: Record<Exclude<Tone, "neutral">, string[]> = {
  good: ["helps", "meets", "no-harm", "gained", "held"],
  bad: ["harms", "misses", "killed", "refuted", "damaged", "lost", "short", "did-not-hold", "withdrawn"],
  open: ["inconclusive", "paused", "too-early", "question"],
};

export function toneOf(word: string): Tone {
  return (["good", "bad", "open"] as const).find((tone) => words[tone].includes(word)) ?? "neutral";
}
