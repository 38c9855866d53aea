import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { ifPossible } from "../../../common/errors.ts";

const sampleMilliseconds = 50;

/** Calls `over` when the processes of the container with this first process hold more than the limit between them. */
export function watchMemory(init: () => number | undefined, megabytes: number, over: () => void): () => void {
  const timer = setInterval(() => {
    const pid = init();
    if (pid === undefined) return;
    const proc = `/proc/${pid}/root/proc`;
    // Until the container is set up, that is still the host's `/proc`.
    const namespace = (path: string): string | undefined => ifPossible(() => readlinkSync(`${path}/ns/pid`));
    const own = namespace(`/proc/${pid}`);
    if (own === undefined || namespace(`${proc}/1`) !== own) return;
    const pids = (ifPossible(() => readdirSync(proc)) ?? []).filter((name) => /^\d+$/.test(name));
    const exceeds = (file: string, fields: RegExp): boolean => {
      const text = pids.map((each) => ifPossible(() => readFileSync(`${proc}/${each}/${file}`, "utf8"))).join("\n");
      return [...text.matchAll(fields)].reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0) > megabytes * 1024;
    };
    // The cheap figure counts a page once for each process that shares it, so the exact one has the last word.
    if (
      exceeds("status", /^(?:RssAnon|RssShmem|VmSwap):\s+(\d+)/gm) &&
      exceeds("smaps_rollup", /^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+)/gm)
    ) {
      over();
    }
  }, sampleMilliseconds);
  return () => clearInterval(timer);
}
