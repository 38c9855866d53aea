import { basename, dirname, resolve } from "node:path";
import { InputError } from "../../common/errors.ts";
import { quoted } from "../../common/text.ts";
import { field, fieldsAt, listAt, textAt } from "../read/json.ts";
import type { LoggedTrial, ResultLog } from "../read/log.ts";
import { Source } from "../read/source.ts";

const samplesFile = /^samples_(.+)_\d{4}-\d\d-\d\dT[\d.-]+\.jsonl$/;

export function isLmEval(source: Source): boolean {
  const row = source.firstRow;
  const isSample = field(row, "doc_id") !== undefined && field(row, "filtered_resps") !== undefined;
  return isSample || source.paths(samplesFile).length > 0;
}

/** One file of samples, or those of a folder, which is one model's. */
export function readLmEval(source: Source): ResultLog {
  const files = source.names ? source.paths(samplesFile) : [source.path];
  const entries = new Map<string, LoggedTrial>();
  const tasks = new Set<string>();
  let model = "";
  for (const file of files) {
    const task = samplesFile.exec(basename(file))?.[1] ?? "";
    if (tasks.has(task)) {
      const message = `This folder holds two runs of the task ${quoted(task)}.`;
      throw new InputError({ code: "unclear-arms", at: { file }, message, hint: "Name the files to compare." });
    }
    tasks.add(task);
    model = basename(dirname(resolve(file)));
    for (const [row, line] of (source.names ? new Source(file) : source).rows()) {
      const doc = textAt(row, "doc_id");
      const id = doc && files.length > 1 ? `${task}/${doc}` : doc;
      const fields = { ...labelsOf(row), task, doc_id: id, doc_hash: textAt(row, "doc_hash") };
      const entry: LoggedTrial = entries.get(id) ?? {
        id,
        content: fields.doc_hash || undefined,
        input: fields.doc_hash && `${task} ${fields.doc_hash}`,
        fields,
        scores: {},
        file,
        line,
      };
      entries.set(id, entry);
      const filter = textAt(row, "filter");
      for (const metric of metricsOf(row)) {
        const name = filter === "" || filter === "none" ? metric : `${metric},${filter}`;
        if (Object.hasOwn(entry.scores, name)) {
          const message = `Document ${doc} has ${quoted(name)} twice.`;
          const hint = "Use the file as lm-evaluation-harness wrote it: one task, one run.";
          throw new InputError({ code: "repeated-trial", at: { file, line }, message, hint });
        }
        entry.scores[name] = field(row, metric);
      }
    }
  }
  return { entries: [...entries.values()], sparse: true, traits: { model } };
}

/** A document's short fields, such as its subject; the long ones would only fill the memory. */
function labelsOf(row: unknown): Record<string, unknown> {
  const isLabel = (value: unknown): boolean => typeof value !== "object" && String(value).length <= 200;
  return Object.fromEntries(Object.entries(fieldsAt(row, "doc")).filter(([, value]) => isLabel(value)));
}

/** Older versions don't list the metrics, which are then the numbers beside `doc_id`. */
function metricsOf(row: unknown): string[] {
  if (field(row, "metrics") !== undefined) return listAt(row, "metrics").map((name) => textAt(name));
  const isScore = (key: string): boolean => ["number", "boolean"].includes(typeof field(row, key));
  return Object.keys(fieldsAt(row)).filter((key) => key !== "doc_id" && key !== "target" && isScore(key));
}
