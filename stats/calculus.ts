const order = 64;

let nodes: { at: number; weight: number }[] | undefined;

/** A root of the Legendre polynomial, by Newton's method, with its weight. */
function node(index: number): { at: number; weight: number } {
  let at = Math.cos((Math.PI * (index + 0.75)) / (order + 0.5));
  let slope = 0;
  for (let step = 0; step < 6; step++) {
    let value = 1;
    let previous = 0;
    for (let degree = 1; degree <= order; degree++) {
      const next = ((2 * degree - 1) * at * value - (degree - 1) * previous) / degree;
      previous = value;
      value = next;
    }
    slope = (order * (at * value - previous)) / (at * at - 1);
    at -= value / slope;
  }
  return { at, weight: 2 / ((1 - at * at) * slope * slope) };
}

/** The integral of a smooth function by 64-point Gauss–Legendre; 0 over an empty range. */
export function integrate(integrand: (x: number) => number, from: number, to: number): number {
  if (to <= from) return 0;
  nodes ??= Array.from({ length: order }, (_, index) => node(index));
  const half = (to - from) / 2;
  return half * nodes.reduce((sum, { at, weight }) => sum + weight * integrand(from + half * (at + 1)), 0);
}

/** Where a condition turns from false to true, by bisection. The result is strictly between `from` and `to`. */
export function crossing(reached: (x: number) => boolean, from: number, to: number, tolerance: number): number {
  let [low, high] = [from, to];
  while (high - low > tolerance) {
    const middle = (low + high) / 2;
    if (reached(middle)) high = middle;
    else low = middle;
  }
  return (low + high) / 2;
}

/**
 * The zero of an increasing function, strictly between `from` and `to`: bisection until the values on both sides are
 * moderate, then false position (the Illinois method).
 */
export function root(increasing: (x: number) => number, from: number, to: number, tolerance: number): number {
  const low = { x: from, y: -Infinity };
  const high = { x: to, y: Infinity };
  let moved: typeof low | undefined;
  while (high.x - low.x > tolerance) {
    const secant = low.x - (low.y * (high.x - low.x)) / (high.y - low.y);
    const x = high.y - low.y < 4 && low.x < secant && secant < high.x ? secant : (low.x + high.x) / 2;
    const y = increasing(x);
    if (Math.abs(y) < tolerance) return x;
    const [near, far] = y < 0 ? [low, high] : [high, low];
    if (near === moved) far.y /= 2;
    moved = Object.assign(near, { x, y });
  }
  return (low.x + high.x) / 2;
}

/**
 * The least whole number in [from, to] that meets a condition which stays true once it is, or `to` + 1. The nearer
 * the guess, the fewer the calls.
 */
export function firstWhere(reached: (x: number) => boolean, from: number, to: number, guess = from): number {
  let [low, high] = [from - 1, to + 1];
  let next = Math.max(from, Math.min(to, Math.round(guess)));
  for (let stride = 1; high - low > 1; stride *= 2) {
    const met = reached(next);
    if (met) high = next;
    else low = next;
    next += met ? -stride : stride;
    if (next <= low || next >= high) next = Math.floor((low + high) / 2);
  }
  return high;
}
