import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { root } from "../lab.ts";

export const day = 86_400_000;
/** A Monday. */
export const release = Date.parse("2027-03-01T00:00:00Z");
export const on = (days) => new Date(release + days * day).toISOString();

export function csv(rows) {
  const quoted = (cell) => (/[",]/.test(cell ?? "") ? `"${cell.replaceAll('"', '""')}"` : cell);
  return `${[Object.keys(rows[0]), ...rows.map(Object.values)].map((row) => row.map(quoted).join(",")).join("\n")}\n`;
}

/** A row for each of 20 conversations a day. `more` gets the day since the release, and the place in the day. */
export function daily(from, to, more) {
  return Array.from({ length: (to - from) * 20 }, (_, index) => {
    const [date, place] = [from + Math.floor(index / 20), index % 20];
    return { session_id: `c${date}.${place}`, timestamp: on(date + (place + 0.5) / 20), ...more(date, place) };
  });
}

export function generated(features) {
  const generator = join(root, "examples/field/generate.mjs");
  return spawnSync(process.execPath, [generator, String(features)], { maxBuffer: 2 ** 26 }).stdout;
}

/** A Claude Code transcript. Each step is a hook's text, or a command and whether it fails. */
export function transcript(id, time, prompt, steps, tokens = 1000) {
  const call = ([command, fails], at) => [
    {
      type: "assistant",
      message: {
        id: `${id}-m${at}`,
        role: "assistant",
        model: "large-20270101",
        content: [{ type: "tool_use", id: `${id}-t${at}`, name: "Bash", input: { command } }],
        usage: { input_tokens: tokens, output_tokens: 10 },
      },
    },
    {
      type: "user",
      message: {
        role: "user",
        content: [{ type: "tool_result", tool_use_id: `${id}-t${at}`, content: "output", is_error: fails }],
      },
    },
  ];
  const lines = [
    { type: "user", message: { role: "user", content: prompt } },
    ...steps.flatMap((step, at) =>
      Array.isArray(step) ? call(step, at) : { type: "user", isMeta: true, message: { role: "user", content: step } },
    ),
  ];
  const stamp = (at) => ({
    sessionId: id,
    uuid: `${id}-${at}`,
    parentUuid: at ? `${id}-${at - 1}` : null,
    timestamp: time,
  });
  return lines.map((line, at) => `${JSON.stringify({ ...line, ...stamp(at) })}\n`).join("");
}
