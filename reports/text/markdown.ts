import { printable } from "../../common/text.ts";

/** Someone's text as one line that Markdown shows as it is. */
export function plain(text: string): string {
  return printable(text.replace(/\s+/g, " ").trim())
    .replace(/[\\`*[\]|~]|<(?![\d.]*(?: |$))|&(?=#?\w+;)|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])/g, "\\$&")
    .replace(/(?<=https?|ftp|mailto):(?=\S)|(?<=www)\.|(?<= )#(?=#*$)/gi, "\\$&")
    .replace(/^[#>+=-]|(?<=^\d+)[.)](?= |$)/, "\\$&");
}

/** Padded, so that it reads as well in a terminal as rendered. Its cells are text. */
export function table(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  // A cell can't start a block, so a number keeps its sign.
  const cells = [header, ...rows].map((row) => row.map((cell) => plain(String(cell)).replace(/^\\(?=[#>+=-])/, "")));
  const widths = header.map((_, at) => cells.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), 3));
  const line = (row: readonly string[]): string =>
    `| ${widths.map((width, at) => (row[at] ?? "").padEnd(width)).join(" | ")} |`;
  const [head = [], ...body] = cells;
  return [head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${plain(item)}`).join("\n");
}
