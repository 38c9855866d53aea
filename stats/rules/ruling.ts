/** From weakest to strongest. */
export const verdicts = [
  "harms",
  "misses",
  "does-not-help",
  "too-small",
  "inconclusive",
  "no-harm",
  "meets",
  "helps",
] as const;
export type Verdict = (typeof verdicts)[number];

/** Why a rule's own evidence leaves it `inconclusive`. */
export type OpenReason = "size-unsettled" | "floor" | "ceiling" | "underpowered";

export interface Ruling<Reason = OpenReason> {
  verdict: Verdict;
  reason?: Reason;
  /** `no-harm` holds although the cases are at the ceiling. */
  ceiling_waived?: true;
  /**
   * `upper`, widened for gains so rare that a few clusters or numbers may have missed them; null if
   * that leaves no bound. Present where `does-not-help` turned on it.
   */
  upper_if_rare?: number | null;
}

export function inconclusive<Reason extends string>(reason: Reason): Ruling<Reason> {
  return { verdict: "inconclusive", reason };
}
