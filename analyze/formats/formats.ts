import type { ResultLog } from "../read/log.ts";
import type { Cases, Layout, ResultTable } from "../read/run.ts";
import type { Source } from "../read/source.ts";
import { isHarbor, readHarbor } from "./harbor.ts";
import { isHelm, readHelm } from "./helm.ts";
import { isInspect, readInspect } from "./inspect.ts";
import { isLmEval, readLmEval } from "./lm-eval.ts";
import { isPromptfoo, readPromptfoo } from "./promptfoo.ts";
import { isPromptfooCsv, readPromptfooCsv } from "./promptfoo-csv.ts";
import { isSweBench, readSweBench } from "./swe-bench.ts";
import { isTable, readResultTable } from "./table.ts";

export interface ResultFormat {
  name: string;
  /** Goes by the content, not by the file's name. */
  detect(source: Source): boolean;
  read(source: Source, layout: Layout, cases: Cases): ResultLog | ResultTable | Promise<ResultLog>;
}

/** The first format that detects a source reads it. Readers that need a large library load it when they are used. */
export const resultFormats: readonly ResultFormat[] = [
  {
    name: "Inspect AI",
    detect: (source) => source.isZip,
    read: async ({ path }) => (await import("./inspect-zip.ts")).readInspectZip(path),
  },
  { name: "Inspect AI", detect: isInspect, read: readInspect },
  { name: "promptfoo", detect: isPromptfoo, read: readPromptfoo },
  { name: "Harbor", detect: isHarbor, read: readHarbor },
  { name: "lm-evaluation-harness", detect: isLmEval, read: readLmEval },
  { name: "HELM", detect: isHelm, read: readHelm },
  { name: "SWE-bench", detect: isSweBench, read: readSweBench },
  {
    name: "JUnit",
    detect: (source) => /^\s*<[?!\w]/.test(source.head) || source.paths(/\.xml$/i).length > 0,
    read: async (source) => (await import("./junit.ts")).readJunit(source),
  },
  { name: "promptfoo", detect: isPromptfooCsv, read: readPromptfooCsv },
  { name: "table", detect: isTable, read: readResultTable },
];
