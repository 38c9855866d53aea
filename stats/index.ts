export { type Bounds, clopperPearson, mcnemarP } from "./binomial.ts";
export { gaffkeBounds, gaffkeP } from "./gaffke.ts";
export { meldedBounds } from "./melded.ts";
export { detectableEffect, type PowerRule, pairsNeeded, power, type Rates } from "./power.ts";
export { ndcgAt, recallAt, reciprocalRank } from "./ranking.ts";
export { signFlip, type Tails } from "./sign-flip.ts";
