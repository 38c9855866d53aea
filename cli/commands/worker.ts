import { findLab } from "../../lab/lab.ts";
import { serve } from "../../runner/workers/serve/worker.ts";
import type { Result } from "../output.ts";
import { type Running, running } from "../shared/running.ts";

export function run(options: Running): Promise<Result> {
  const lab = findLab(options.lab);
  return running(options, false, async (worker) => {
    const served = await serve(lab, worker);
    const lost = served.unreported > 0 ? ` No runner has recorded $${served.unreported} of what it spent.` : "";
    return { json: served, text: `The worker has stopped. Blocks run: ${served.blocks}.${lost}` };
  });
}
