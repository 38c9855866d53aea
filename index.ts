import { findLab } from "./lab/lab.ts";
import { type Findings, findingsOf } from "./reports/findings/findings.ts";
import { openIntact } from "./studies/verify/integrity.ts";

export * from "./stats/index.ts";
export type { Comparison, Verdict } from "./studies/verdicts/comparison.ts";
export type { Findings };

/** A study's findings, as `lab findings ID --json` gives them. Throws if the study was edited. */
export function readFindings(lab: string, id: string): Findings {
  return JSON.parse(JSON.stringify(findingsOf(openIntact(findLab(lab), id))));
}
