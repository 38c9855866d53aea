import { outdatedText } from "../../reports/findings/versions.ts";
import type { Assessment } from "../../studies/amendments/assess.ts";

const meanings = {
  planned: "It is not post hoc, and puts no limit on the verdict.",
  restart:
    "It corrects all arms alike, early in the stage, so the stage restarts and its trials so far are archived. That puts no limit on the verdict. It counts as a try, and a study gets one restart.",
  refinement: "It is a registered refinement: the arm is run afresh, and a pass is marked as tuned on these cases.",
  "post-hoc": "It is post hoc: the study is judged under both versions, and the weaker verdict stands.",
};

/** What an amendment changes and means, for whoever makes or approves it. */
export function assessmentLines(assessment: Assessment): string[] {
  return [...assessment.changes.map((change) => `  ${change}`), meanings[assessment.kind], outdatedText(assessment)];
}
