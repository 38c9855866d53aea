import { parseJson } from "../input/json.ts";

/** The marks between which a reasoning model thinks, where its server leaves them in the text. */
const marks = [
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["[THINK]", "[/THINK]"],
] as const;

/** Parts a model's text into the thinking at its start, and the answer. A text with no thinking is left as it is. */
export function splitThinking(text: string): { thinking: string; answer: string } {
  const thoughts: string[] = [];
  let answer = text;
  for (let part = leadingBlock(text) ?? unopenedBlock(text); part; part = leadingBlock(answer)) {
    thoughts.push(part.thinking.trim());
    answer = part.rest.trimStart();
  }
  return { thinking: thoughts.filter(Boolean).join("\n\n"), answer };
}

interface Block {
  thinking: string;
  rest: string;
}

/** A block that is never closed takes all the text: the model did not get as far as an answer. */
function leadingBlock(text: string): Block | undefined {
  const start = text.trimStart();
  const [open, close] = marks.find(([mark]) => start.startsWith(mark)) ?? [];
  if (!open || !close) return undefined;
  const end = start.indexOf(close);
  if (end < 0) return { thinking: start.slice(open.length), rest: "" };
  return { thinking: start.slice(open.length, end), rest: start.slice(end + close.length) };
}

/** Many chat templates put `<think>` in the prompt, so the text has only its end. An answer may also quote the tag. */
function unopenedBlock(text: string): Block | undefined {
  const found = /(?<![`"'])<\/think>|<\/think>(?![`"'])/.exec(text);
  if (!found) return undefined;
  const thinking = text.slice(0, found.index);
  if (thinking.includes("<think>") || typeof parseJson(text) === "object") return undefined;
  return { thinking, rest: text.slice(found.index + found[0].length) };
}
