import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";

/** The text of a `lab.yaml` whose models are all at this address. Each is named `ALIAS-1`, and is free. */
export function settings(url, models = { small: {} }, rest = {}) {
  const filled = Object.entries(models).map(([alias, own]) => [
    alias,
    { api: "openai", url, name: `${alias}-1`, price: { input: 0, output: 0 }, ...own },
  ]);
  return stringify({ models: Object.fromEntries(filled), ...rest }, { aliasDuplicateObjects: false });
}

/** A protocol of two prompts, `old N` and `new N`. It succeeds by saying yes. */
export function prompts(rest = {}) {
  return {
    id: "s",
    baseline: { model: "small", prompt: "old {{input}}" },
    arms: { new: { prompt: "new {{input}}" } },
    outcomes: { ok: { when: { output: { contains: "yes" } } } },
    stages: [{ cases: "cases.csv" }],
    ...rest,
  };
}

/** A subject's file. `sh chat.sh MODEL TEXT` prints the whole answer, and exits 1 on any HTTP error. */
export const chat = `curl -sSf "$OPENAI_BASE_URL/chat/completions" -H "authorization: Bearer $OPENAI_API_KEY" \\
  -d "{\\"model\\": \\"$1\\", \\"messages\\": [{\\"role\\": \\"user\\", \\"content\\": \\"$2\\"}]}" || exit 1
`;

/** Every file under a folder, as one text. */
export function allText(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");
}

export const byArm = (rows) => Object.fromEntries(rows.map((row) => [row.arm, row]));

/** A step of the scripted server that answers the chat API with exactly this choice. */
export function choice(message, finish_reason = "stop") {
  const usage = { prompt_tokens: 10, completion_tokens: 5 };
  return { raw: JSON.stringify({ choices: [{ index: 0, message, finish_reason }], usage }) };
}

/** A step of the scripted server that streams exactly these events. */
export function streamOf(...events) {
  const wire = (event) =>
    `${event.type ? `event: ${event.type}\n` : ""}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
  return { raw: events.map(wire).join(""), headers: { "content-type": "text/event-stream" } };
}
