import { compareFraction } from "../../stats/exact.ts";
import type { Evidence, Terms } from "../../stats/rules/kind.ts";
import type { Tally } from "./tally.ts";

/** Whether yes-or-no pairs are too hard or too easy to tell the arms apart. */
export function blindness({ pairs, gained, lost, bothGood }: Tally, { claimsGain, bar }: Terms): Evidence["blind"] {
  if (bothGood + gained + lost === 0) return "floor";
  if (!claimsGain) return compareFraction(bothGood, pairs, "0.95") >= 0 ? "ceiling" : undefined;
  const room = pairs - bothGood - lost;
  return room === 0 || compareFraction(room, pairs, bar) < 0 ? "ceiling" : undefined;
}
