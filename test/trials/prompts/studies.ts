import { modelServer } from "../../model-server.ts";
import { settings } from "../../models/studies.ts";
import { json, labWith } from "../../study.ts";

export const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export const six = (row) => jsonLines([1, 2, 3, 4, 5, 6].map(row));

/** A study of the model `small` on `cases.jsonl`, whose arm changes the system prompt. */
export function study({ baseline, when = { output: { equals: "{{expected}}" } }, ...rest } = {}) {
  return {
    id: "s",
    baseline: { model: "small", prompt: "{{input}}", system: "old", ...baseline },
    arms: { new: { system: "new" } },
    outcomes: { ok: { when } },
    stages: [{ cases: "cases.jsonl" }],
    ...rest,
  };
}

export const isNew = ({ body }) => JSON.stringify(body.system ?? body.messages[0].content).includes("new");

/** Registers and runs a study against a scripted model, and gives what the model was sent. */
export async function ran(draft, files, script, models) {
  const { url, requests } = await modelServer(script);
  const folder = labWith(draft, { "lab.yaml": settings(url, models), ...files });
  await json(folder, ["register", "study.yaml"]);
  await json(folder, ["run", "s"]);
  const findings = await json(folder, ["findings", "s"]);
  return { folder, requests, findings, comparisons: findings.stages[0].comparisons };
}

/** Settings for drafts that are frozen and never run. */
export const unused = { "lab.yaml": settings("http://127.0.0.1:9/v1", { small: {}, large: {} }) };
