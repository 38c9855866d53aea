import type { Digest } from "../../lab/storage/digest.ts";
import type { Store } from "../../lab/storage/store.ts";
import { unpackCalls } from "../../models/packed.ts";
import type { GradingInput } from "../../trials/graders/grade.ts";
import type { RunSummary } from "./events.ts";

/** A recorded run with its files, each checked against its hash. */
export function storedRun({ outputs }: { outputs: Pick<Store, "read"> }, run: RunSummary): GradingInput["run"] {
  const read = (digest: Digest | undefined, what: string): Buffer =>
    digest ? outputs.read(digest, what) : Buffer.alloc(0);
  return {
    exit: run.exit,
    seconds: run.seconds,
    output: read(run.output, "A trial's output"),
    stderr: read(run.stderr, "A trial's error text"),
    calls: run.models ? unpackCalls(read(run.models.calls, "A trial's model calls").toString()) : [],
  };
}
