// A spreadsheet saves numbers as its country writes them: 1,234.5 or 1.234,5 or 1 234,5.

export type DecimalMark = "." | ",";

const ambiguous = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;
const written: Record<DecimalMark, RegExp> = {
  ".": /^[-+]?(\d+|[1-9]\d{0,2}([,\s'’])\d{3}(\2\d{3})*)(\.\d+)?$/,
  ",": /^[-+]?(\d+|[1-9]\d{0,2}([.\s'’])\d{3}(\2\d{3})*)(,\d+)?$/,
};

export function withoutCurrency(cell: string): string {
  return cell.trim().replace(/^[$€£]\s?|\s?[$€£]$/, "");
}

/** Whether the number's one separator could be a decimal mark or one of thousands, as in 1,234. */
export function isAmbiguous(cell: string): boolean {
  return ambiguous.test(withoutCurrency(cell));
}

/** The decimal marks under which the cell is a number. */
export function marksOf(cell: string): DecimalMark[] {
  return ([".", ","] as const).filter((mark) => written[mark].test(withoutCurrency(cell)));
}

/** The number with a decimal point and no other separator. Any other text is left as it is. */
export function plainNumber(cell: string, mark: DecimalMark | undefined = marksOf(cell)[0]): string {
  if (!mark) return cell;
  const [whole = "", fraction] = withoutCurrency(cell).split(mark);
  return `${whole.replace(/[^-+\d]/g, "")}${fraction ? `.${fraction}` : ""}`;
}
