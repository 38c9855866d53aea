import { counted } from "../../common/text.ts";
import type { Call } from "../../models/call.ts";
import { toolCalls } from "../../models/content.ts";
import type { Evidence } from "../../studies/record/stored-evidence.ts";
import type { GradingNote } from "../../trials/evidence/notes.ts";

/** A text under a label. Both may hold users' text. */
export interface Block {
  kind: "tools" | "diff" | "note";
  label: string;
  text: string;
}

/** Each tool call's name and input, on one line. */
export function toolLines(calls: readonly Call[]): string[] {
  return toolCalls(calls).map(({ name, input }) => `${name} ${JSON.stringify(input) ?? ""}`);
}

/** What every view shows of a trial beside its output, in the order in which it happened. */
export function evidenceBlocks({ diff, notes, tools = [] }: Evidence & { tools?: readonly string[] }): Block[] {
  const blocks: Block[] = [];
  if (tools.length > 0)
    blocks.push({ kind: "tools", label: counted(tools.length, "tool call"), text: tools.join("\n") });
  if (diff !== null) blocks.push({ kind: "diff", label: `diff${diffSize(diff)}`, text: diff.replace(/\n$/, "") });
  return [...blocks, ...notes.map((note): Block => ({ kind: "note", label: noteLabel(note), text: note.text }))];
}

function diffSize(diff: string): string {
  if (diff === "") return ": no file changed";
  const left = Number(/^\[Left out: (\d+)/m.exec(diff)?.[1] ?? 0);
  const files = (diff.match(/^diff --git /gm)?.length ?? 0) + left;
  return files > 0 ? ` of ${counted(files, "file")}` : "";
}

function noteLabel({ outcome, by, name, result }: GradingNote): string {
  return `${by} of ${outcome} (${name.trim().replace(/\s+/g, " ")}): ${result}`;
}

/** A diff for a view with few lines: the names of its files, and the lines that changed. */
export function briefDiff(diff: string): string {
  return diff
    .replace(/^--- .*\n\+\+\+ .*\n(?=@@)/gm, "")
    .replace(/^(?:[ \\].*|@@ .*|new file mode .*)(?:\n|$)/gm, "")
    .replace(/^diff --git ("?)a\/(.*)\1 \1b\/\2\1$/gm, "$2:")
    .trimEnd();
}
