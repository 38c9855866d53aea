import type { Scale } from "../../protocols/rule.ts";

const dash = "–";

/** To `decimals` places, or to as many more as it takes not to print as zero. */
function digits(size: number, decimals: number): string {
  if (size === 0) return size.toFixed(decimals);
  if (size < 1e-6) return size.toExponential(1);
  return size >= 10 ** -decimals ? size.toFixed(decimals) : size.toPrecision(1);
}

/** Three significant digits; from 100 four, or all those before the point. */
function plain(size: number): string {
  if (size >= 1000) return size.toFixed(0);
  return String(Number(size.toPrecision(size >= 100 ? 4 : 3)));
}

/** How much, without a sign: "16.7 points" on the binary scale. */
export function sizeText(value: number, scale: Scale): string {
  return scale === "binary" ? `${digits(Math.abs(value) * 100, 1)} points` : plain(Math.abs(value));
}

/** A difference or its bound: "+16.7 points", "-0.25". Only zero has no sign, and only zero prints as zero. */
export function effectText(value: number | null, scale: Scale): string {
  if (value === null) return dash;
  return `${value > 0 ? "+" : value < 0 ? "-" : ""}${sizeText(value, scale)}`;
}

/** A rate, mean or ratio: "18.1%", "1.25". A rate prints as 0% or 100% only if it is. */
export function meanText(value: number | null, scale: Scale): string {
  if (value === null) return dash;
  if (scale !== "binary") return `${value < 0 ? "-" : ""}${plain(Math.abs(value))}`;
  const short = (1 - value) * 100;
  const decimals = short > 0 && short < 0.09 ? Math.min(12, Math.ceil(-Math.log10(short) - 1e-6)) : 1;
  return `${digits(value * 100, decimals)}%`;
}

/** Two significant digits, or three where two would round up to a likely alpha: "0.00024", "0.0497", "<0.000001". */
export function pText(p: number | null): string {
  if (p === null) return dash;
  if (p < 1e-6) return "<0.000001";
  const rounded = (precision: number): number => Number(p.toPrecision(precision));
  const misleads = (shown: number): boolean => shown !== p && [0.1, 0.05, 0.025, 0.01, 0.005, 0.001].includes(shown);
  return String([2, 3, 4, 5, 6].map(rounded).find((shown) => !misleads(shown)) ?? p);
}

export function dollarsText(dollars: number): string {
  return `$${dollars >= 0.1 || dollars === 0 ? dollars.toFixed(2) : digits(dollars, 4)}`;
}
