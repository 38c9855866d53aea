import wrapAnsi from "wrap-ansi";
import { printable } from "../../../common/text.ts";
import { blocksOf, type Node, rowsOf, textOf } from "../../../reports/text/blocks.ts";
import type { Tone } from "../../../reports/text/tone.ts";
import { columns } from "../../output.ts";

interface Look {
  tone?: Tone;
  bold?: boolean;
  dim?: boolean;
}

/** Without a width, it takes the rest of its line. Text that does not fit is cut. */
export interface Cell extends Look {
  text: string;
  width?: number;
}

export type ScreenLine = Cell[];

/** One level of the dashboard: a text to scroll, or a list to choose from. */
export interface TerminalScreen {
  name: string;
  /** Stays above the body. */
  head?(width: number): ScreenLine[];
  text?(width: number): ScreenLine[];
  items?: Item[];
  enter?: Way;
  /** Takes this screen's place. */
  tab?: Way;
}

interface Way {
  label: string;
  open(): TerminalScreen;
}

export interface Item {
  /** Keeps the cursor on it while the list changes. */
  key: string;
  line(width: number): ScreenLine;
  open(): TerminalScreen;
}

export function wrapped(text: string, width: number, look: Look = {}, lead = ""): ScreenLine[] {
  // Code keeps its indentation; prose drops the space at which it wraps.
  const safe = printable(text.replaceAll("\r\n", "\n").replaceAll("\t", "  "));
  return wrapAnsi(safe, Math.max(1, width - lead.length), { hard: true, trim: !/^ /m.test(safe) })
    .split("\n")
    .map((line, at) => [{ ...look, text: `${at === 0 ? lead : " ".repeat(lead.length)}${line}` }]);
}

/** The lab's own Markdown, laid out for a terminal. The first paragraph is the answer, and has its `tone`. */
export function proseLines(markdown: string, width: number, tone: Tone): ScreenLine[] {
  const blocks = blocksOf(markdown);
  const answer = blocks.find(({ token }) => token.type === "paragraph_open");
  const linesOf = (node: Node): ScreenLine[] => {
    switch (node.token.type) {
      case "heading_open":
        return wrapped(textOf(node), width, { bold: true });
      case "blockquote_open":
        return wrapped(textOf(node), width, { tone: "open" });
      case "bullet_list_open":
      case "ordered_list_open":
        return node.children.flatMap((item) => wrapped(textOf(item), width, {}, "• "));
      case "table_open":
        return columns(rowsOf(node).map((row) => row.map(textOf)))
          .split("\n")
          .flatMap((row, at) => wrapped(row, width, { dim: at === 0 }));
      default:
        return wrapped(textOf(node), width, node === answer ? { tone, bold: true } : {});
    }
  };
  return blocks.flatMap((node, at) => [...(at > 0 ? [[]] : []), ...linesOf(node)]);
}
