// A repeated item keeps its place in the list but scores only the first time. With nothing relevant there is no
// score to give, and each measure is undefined.

/** The ranks, from 1, at which relevant items first appear in the top k. */
function hits(ranked: readonly string[], relevant: readonly string[], k: number): number[] {
  const unseen = new Set(relevant);
  return ranked.slice(0, k).flatMap((item, index) => (unseen.delete(item) ? [index + 1] : []));
}

/** The share of relevant items in the top k. `recallAt(["a", "x"], ["a", "b"], 2)` is 0.5. */
export function recallAt(ranked: readonly string[], relevant: readonly string[], k: number): number | undefined {
  return relevant.length === 0 ? undefined : hits(ranked, relevant, k).length / new Set(relevant).size;
}

/** One over the rank of the first relevant item, or 0; its mean is MRR. `reciprocalRank(["x", "a"], ["a"])` is 0.5. */
export function reciprocalRank(
  ranked: readonly string[],
  relevant: readonly string[],
  k = Infinity,
): number | undefined {
  return relevant.length === 0 ? undefined : 1 / (hits(ranked, relevant, k)[0] ?? Infinity);
}

/** Normalised discounted cumulative gain in the top k, with gains of 0 or 1 (Järvelin and Kekäläinen, 2002). */
export function ndcgAt(ranked: readonly string[], relevant: readonly string[], k: number): number | undefined {
  if (relevant.length === 0) return undefined;
  const gain = (ranks: number[]): number => ranks.reduce((sum, rank) => sum + 1 / Math.log2(rank + 1), 0);
  return gain(hits(ranked, relevant, k)) / gain(hits([...new Set(relevant)], relevant, k));
}
