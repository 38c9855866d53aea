import { stringify } from "yaml";
import { scratch, write } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { json } from "../../study.ts";
import { recording } from "./labs.ts";

export const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

/** The baseline fails the cases under 100 and passes the rest. Every other prompt does the opposite. */
const usual = (word, n) => ((word === "old") === n >= 100 ? "yes" : "no");

/**
 * A lab for a series of studies of prompts, each `WORD case N`. A stage's `cases` are a list of numbers, or of rows.
 * `answer` gets the word, the number and the request.
 */
export async function series(answer = usual, rest = {}) {
  const server = await modelServer((request) =>
    answer(request.prompt.split(" ")[0], Number(/\d+/.exec(request.prompt.replace(/^\S+/, ""))?.[0]), request),
  );
  const models = { small: {}, twin: { name: "small-1" }, large: {}, judge: {} };
  const folder = scratch({
    "lab.yaml": settings(server.url, models, { notify: { command: recording("notices.txt") }, ...rest }),
  });
  const draft = (id, stages, keys = {}) => {
    const named = stages.map((stage, at) => {
      const { cases, ...own } = Array.isArray(stage) ? { cases: stage, role: at > 0 ? "replication" : "test" } : stage;
      const rows = cases.map((each) => (typeof each === "number" ? { input: `case ${each}` } : each));
      write(folder, { [`${id}-${at}.jsonl`]: rows.map((row) => `${JSON.stringify(row)}\n`).join("") });
      return { ...own, cases: `${id}-${at}.jsonl` };
    });
    write(folder, { [`${id}.yaml`]: stringify(prompts({ id, stages: named, ...keys })) });
    return `${id}.yaml`;
  };
  /** Registers and runs one. Gives its ending, the codes of its registration's warnings, and its task or why it has none. */
  const study = async (id, stages, keys) => {
    const { warnings } = await json(folder, ["register", draft(id, stages, keys)]);
    const [ended] = (await json(folder, ["run", id])).studies;
    const { handoffs, withheld } = await json(folder, ["handoff", "list"]);
    const own = (each) => each.study === id;
    return {
      ...ended,
      warned: warnings.map(({ code }) => code),
      task: handoffs.find(own)?.status,
      why: withheld.find(own)?.message,
    };
  };
  return { folder, draft, study, requests: server.requests };
}

export const armOf = (word) => ({ arms: { [word]: { prompt: `${word} {{input}}` } } });
