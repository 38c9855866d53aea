/** The decimal with the other sign. It is done on the text, so that no digit is lost. */
export function negated(decimal: string): string {
  if (decimal.startsWith("-")) return decimal.slice(1);
  return Number(decimal) === 0 ? decimal : `-${decimal}`;
}
