import { expect, test } from "vitest";
import { byArm } from "../../models/studies.ts";
import { finished, json } from "../../study.ts";
import { address, onRealEngine } from "../sandboxes/docker/engines.ts";
import { repair, repairFiles } from "./studies.ts";

onRealEngine("a trial in Docker", () => {
  // An emulated engine on a busy machine can take a minute for one container.
  test("keeps its diff and its grader's output", { timeout: 900_000 }, async () => {
    const script = "[ $V = old ] || { echo 'total = 3' >shop.py; touch run.log; }";
    const baseline = { image: "busybox:local", setup: "echo '*.log' >.gitignore" };
    const draft = repair(script, { baseline, stages: [{ role: "pilot", cases: "cases.csv" }] });
    const { folder } = await finished(draft, repairFiles(1), { DOCKER_HOST: address });
    expect(byArm((await json(folder, ["trials", "s", "--case", "1"])).trials)).toMatchObject({
      baseline: { diff: "" },
      new: {
        diff: "diff --git a/shop.py b/shop.py\n--- a/shop.py\n+++ b/shop.py\n@@ -1,1 +1,1 @@\n-total = 1\n+total = 3\n",
        notes: [{ text: "FAILED test_total: got total = 3" }],
      },
    });
  });
});
