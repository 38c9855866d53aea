import { Decimal } from "decimal.js";

/** "0.20" and "2e-1" are both "0.2". */
export function normalised(decimal: string): string {
  return new Decimal(decimal).toFixed();
}
