import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { readSettings } from "../../../lab/settings/settings.ts";
import type { Spend } from "../../../models/call.ts";
import { Draft } from "../../../protocols/draft/draft.ts";
import { freeze, readerOf } from "../../../protocols/freeze/freeze.ts";
import { type Bounds, clopperPearson } from "../../../stats/binomial.ts";
import type { Objection } from "../../../studies/gates/events.ts";
import { isBlocked } from "../../../studies/gates/review.ts";
import { pinsFor } from "../../check/pins.ts";
import type { Asking } from "./consult.ts";
import type { PastFinding } from "./past.ts";
import { review } from "./review.ts";

const testSet = fileURLToPath(new URL("../../../../examples/reviewer-test", import.meta.url));

interface Key {
  flaws: Record<string, Pick<Objection, "favours" | "finding"> & { flaw: string }>;
  past: PastFinding[];
}

export interface Marked {
  protocol: string;
  label: "flawed" | "sound";
  /** `caught`: blocked, naming the arm or the finding that the key names. `blocked`: on any other ground. */
  result: "caught" | "blocked" | "passed" | "unusable";
  flaw?: string;
  objections: Objection[];
  unusable?: string;
  /** What the reviewer was not shown in full. */
  cut: string[];
}

/** With a two-sided 95% interval. */
export type ReviewerRate = { count: number; of: number } & Bounds;

interface Score {
  model: string;
  /** An unusable answer counts in neither. */
  flawed_caught: ReviewerRate;
  sound_passed: ReviewerRate;
  protocols: Marked[];
  spends: Spend[];
}

/** Has the lab's reviewer read each protocol of the test set once, just as it would a study's. */
export async function scoreReviewer(asking: Omit<Asking, "protocol">, say: (line: string) => void): Promise<Score> {
  const { flaws, past }: Key = parse(readFileSync(join(testSet, "key.yaml"), "utf8"));
  const protocols: Marked[] = [];
  const spends: Spend[] = [];
  let model = "";
  for (const [name, { flaw, favours, finding }] of Object.entries(flaws)) {
    for (const label of ["flawed", "sound"] as const) {
      const draft = new Draft(join(testSet, label, `${name}.yaml`));
      const frozen = await freeze(draft, testSet, readSettings(testSet), pinsFor(asking.lab, say));
      const answer = await review({ ...asking, protocol: frozen.protocol, read: readerOf(frozen), past });
      const common = { protocol: name, label, flaw: label === "flawed" ? flaw : undefined, cut: answer.cut };
      const { result } = answer;
      if ("unusable" in result) protocols.push({ ...common, result: "unusable", objections: [], ...result });
      else {
        const isRight = (each: Objection): boolean => (finding ? each.finding === finding : each.favours === favours);
        const isCaught = label === "flawed" && result.objections.some(isRight);
        protocols.push({
          ...common,
          result: isCaught ? "caught" : isBlocked(result) ? "blocked" : "passed",
          ...result,
        });
      }
      model = answer.model;
      spends.push(...answer.spends);
      say(`${label}/${name}: ${protocols.at(-1)?.result}`);
    }
  }
  const rate = (label: Marked["label"], result: Marked["result"]): ReviewerRate => {
    const own = protocols.filter((each) => each.label === label);
    const count = own.filter((each) => each.result === result).length;
    return { count, of: own.length, ...clopperPearson(count, own.length, 0.025) };
  };
  return { model, flawed_caught: rate("flawed", "caught"), sound_passed: rate("sound", "passed"), protocols, spends };
}
