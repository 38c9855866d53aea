import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { numbered, protocol, registered } from "../../study.ts";

/** The arm swaps a file, and passes every case by it. */
export function swap(rest = {}) {
  return protocol("head -n 1 hint.txt", {
    title: "Say yes",
    baseline: { files: { "hint.txt": "old.txt" } },
    arms: { new: { files: { "hint.txt": "new.txt" } } },
    ...rest,
  });
}

export const replicated = { stages: [{ cases: "cases.csv" }, { role: "replication", cases: "more.csv" }] };

export function labOf(draft, settings, files = {}) {
  return registered(draft, {
    "lab.yaml": stringify(settings),
    "old.txt": "no\nkept\n",
    "new.txt": "yes\nkept\n",
    "cases.csv": numbered(5),
    "more.csv": numbered(5, undefined, 6),
    ...files,
  });
}

export function read(folder, file) {
  return existsSync(join(folder, file)) ? readFileSync(join(folder, file), "utf8") : "";
}

/** A command that appends what it gets to a file. */
export function recording(file) {
  return `{ printf '%s|%s|%s\\n' "$LAB_EVENT" "$LAB_TITLE" "$LAB_TICKET"; cat; } >> ${file}`;
}
