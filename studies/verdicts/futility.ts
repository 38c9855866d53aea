import { termsOf } from "../../protocols/rule.ts";
import { mcnemarP } from "../../stats/binomial.ts";
import { dividedAlpha, minCount } from "../../stats/exact.ts";
import { stoppedAlpha } from "./assess.ts";
import type { Pair, Question, Reading } from "./comparison.ts";
import { methodOf } from "./methods.ts";
import { directionOf, isValue, isVoid } from "./tally.ts";

/** Takes the next pair in schedule order, and says whether to stop after it. Once it has said so, it always does. */
type FutilityWatcher = (pair: Pair) => boolean;

/** How far the net gain may fall behind `min_effect`, in square roots of the planned pairs. */
const slack = 0.8;

/** A gain is in sight while its p is under this, or some pair was gained and none lost. */
const promising = 0.1;

/**
 * A watcher for one comparison of `planned` pairs, or undefined where stopping is not known to be sound. It is for
 * `helps` on a yes-or-no outcome, with independent pairs in a drawn order: no repeats, clusters or sequences.
 */
export function futilityWatcher(
  question: Pick<Question, "rule" | "better" | "scale" | "alpha" | "arms" | "method">,
  planned: number,
  clustered: boolean,
): FutilityWatcher | undefined {
  const { claimsGain, bar } = termsOf(question.rule);
  if (!claimsGain || question.scale !== "binary" || clustered) return undefined;
  const alpha = dividedAlpha(question.alpha, question.arms);
  const neededNet = minCount(planned, bar);
  const minEffect = Number(bar);
  const goodValue = directionOf(question) === 1 ? 1 : 0;
  const good = (reading: Reading | null | undefined): boolean => isValue(reading) && reading.value === goodValue;
  let [seen, gained, lost] = [0, 0, 0];
  let futile = false;

  const outOfReach = (): boolean => {
    const maxGained = gained + planned - seen;
    if (maxGained - lost < neededNet) return true;
    // Hoeffding's inequality spares the exact p while it is sure to be small.
    const atMost = Math.exp(-(Math.max(0, maxGained - lost) ** 2) / (2 * (maxGained + lost)));
    return !(atMost < alpha) && mcnemarP(maxGained, lost) >= alpha;
  };

  // To stop now would call a real but small gain `does-not-help`, where a few more pairs could show it.
  const isGainInSight = (): boolean => {
    const p = mcnemarP(gained, lost);
    return (p < promising || (gained > 0 && lost === 0)) && p >= stoppedAlpha(alpha);
  };
  const { awaitsSmallGain } = methodOf(question);

  return (pair) => {
    if (futile) return true;
    seen++;
    // A void pair counts as gained, so that a fault can never be what stops an arm.
    if (isVoid(question, pair) || (good(pair.arm) && !good(pair.baseline))) gained++;
    else if (good(pair.baseline) && !good(pair.arm)) lost++;
    const behind = minEffect * seen - (gained - lost) > slack * Math.sqrt(planned) + 1e-9;
    // After the last pair there is nothing to save, and a finished run keeps its p.
    futile = seen < planned && (behind || outOfReach()) && !(awaitsSmallGain && isGainInSight());
    return futile;
  };
}
