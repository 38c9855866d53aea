import { betaCdf, betaQuantile } from "./distributions.ts";

/** P(T ≥ t) for Student's t. `studentTail(1, 1)` is 1/4. */
export function studentTail(t: number, degrees: number): number {
  const tail = betaCdf(degrees / (degrees + t * t), degrees / 2, 0.5) / 2;
  return t >= 0 ? tail : 1 - tail;
}

/** The t with this much of the distribution above it, for a tail under ½. `studentCritical(0.25, 1)` is 1. */
export function studentCritical(tail: number, degrees: number): number {
  return Math.sqrt(degrees / betaQuantile(2 * tail, degrees / 2, 0.5) - degrees);
}
