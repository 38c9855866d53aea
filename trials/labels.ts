import { fill } from "../protocols/labels.ts";
import type { Case } from "../protocols/protocol.ts";

/** Each label goes in a variable, and the command gets a reference to it: the shell never reads a label as code. */
export function withLabels(
  command: string,
  item: Case,
  only?: readonly string[],
): { script: string; env: Record<string, string> } {
  const env: Record<string, string> = {};
  const script = fill(command, item, (label, at, column, typed) => {
    if (only && !only.includes(column)) return typed;
    const name = `LAB_LABEL_${Object.keys(env).length + 1}`;
    env[name] = label;
    const quote = openQuote(command.slice(0, at));
    return quote === '"' ? `\${${name}}` : `${quote}"\${${name}}"${quote}`;
  });
  return { script, env };
}

/** The quote that is still open at the end of some shell text. `$(…)` starts afresh, even inside double quotes. */
function openQuote(text: string): string {
  const open: string[] = [];
  for (let at = 0; at < text.length; at++) {
    const [character = "", inside] = [text[at], open.at(-1)];
    if (character === inside) open.pop();
    else if (inside === "'") continue;
    else if (character === "\\") at++;
    else if (character === "(" && (text[at - 1] === "$" || inside !== '"')) open.push(")");
    else if (character === '"' || (character === "'" && inside !== '"')) open.push(character);
  }
  return open.at(-1)?.replace(")", "") ?? "";
}
