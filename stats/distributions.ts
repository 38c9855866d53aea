import { createRequire } from "node:module";
import { crossing } from "./calculus.ts";

type Cephes = Record<"incbet" | "ndtr" | "ndtri" | "lgam", (...values: number[]) => number>;

let loaded: Cephes | undefined;

/** Compiled on first use, so that a command which decides nothing does not wait for it. */
function cephes(): Cephes {
  loaded ??= createRequire(import.meta.url)("cephes") as Cephes;
  return loaded;
}

/** P(Beta(a, b) ≤ x). Beta(0, b) is the constant 0, and Beta(a, 0) the constant 1. */
export function betaCdf(x: number, a: number, b: number): number {
  if (x >= 1) return 1;
  if (x < 0 || b === 0) return 0;
  if (a === 0) return 1;
  return cephes().incbet(a, b, x);
}

export function betaQuantile(probability: number, a: number, b: number): number {
  if (a === 0) return 0;
  if (b === 0) return 1;
  if (b === 1) return probability ** (1 / a);
  if (a === 1) return -Math.expm1(Math.log1p(-probability) / b);
  // Cephes's own inverse is wrong far out in the tails of lopsided shapes.
  return crossing((x) => betaCdf(x, a, b) >= probability, 0, 1, 1e-15);
}

export function logBeta(a: number, b: number): number {
  const { lgam } = cephes();
  return lgam(a) + lgam(b) - lgam(a + b);
}

export function normalCdf(z: number): number {
  // Cephes throws where the result would underflow.
  return cephes().ndtr(Math.max(-37, Math.min(37, z)));
}

export function normalQuantile(probability: number): number {
  return cephes().ndtri(probability);
}
