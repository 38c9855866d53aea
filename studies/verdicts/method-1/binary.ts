import { termsOf } from "../../../protocols/rule.ts";
import { clopperPearson, mcnemarP } from "../../../stats/binomial.ts";
import { totalsOf } from "../../../stats/bootstrap.ts";
import { compareFraction } from "../../../stats/exact.ts";
import { meldedBounds } from "../../../stats/melded.ts";
import type { Evidence } from "../../../stats/rules/kind.ts";
import { signFlip, unseenShare } from "../../../stats/sign-flip.ts";
import { blindness } from "../blindness.ts";
import type { Question } from "../comparison.ts";
import { type Tally, typicalSize } from "../tally.ts";

/** The evidence of a yes-or-no outcome. */
export function binaryEvidence(question: Question, tally: Tally, alpha: number): Evidence {
  const terms = termsOf(question.rule);
  const { compares, claimsGain } = terms;
  const { pairs, gained, lost, units, sizes, direction } = tally;
  if (pairs === 0) {
    const [lower, p] = compares ? [-1, 1] : [0, null];
    const means = { baseline: null, arm: null };
    return { means, effect: 0, against: undefined, p, lower, upper: 1 };
  }
  const yes = totalsOf(units);
  const means = { baseline: tally.paired ? yes.baseline / pairs : null, arm: yes.arm / pairs };

  if (!compares) {
    // At worst the pairs of a cluster all agree, and it is worth one trial (Kish's effective sample size).
    const size = typicalSize(tally);
    const bounds = clopperPearson(yes.arm / size, pairs / size, alpha);
    const against = (decimal: string): number => compareFraction(yes.arm, pairs, decimal);
    return { means, effect: means.arm, against, p: null, ...bounds };
  }

  const effect = (gained - lost) / pairs;
  const common = {
    means,
    effect,
    against: (decimal: string): number => compareFraction(gained - lost, pairs, decimal),
    blind: blindness(tally, terms),
  };
  if (sizes.length === pairs) {
    const bounds = meldedBounds(gained, lost, pairs, alpha);
    return { ...common, p: mcnemarP(gained, lost), ...bounds };
  }

  const nets = units.arm.map((count, index) => 0 + direction * (count - (units.baseline[index] ?? 0)));
  const { p, lower, upper } = signFlip(nets, sizes, alpha, question.seed);
  // Clusters that all tie give bounds of [0, 0], although one in a few could still be wholly harmed or helped.
  const unseen = unseenShare(sizes.length, alpha);
  return {
    ...common,
    p,
    lower: claimsGain ? lower : Math.max(-1, Math.min(lower, effect - unseen)),
    upper,
    upperIfRare: () => Math.min(1, Math.max(upper, effect + unseen)),
  };
}
