import type { Command } from "./sandbox.ts";

/** `setTimeout` fires at once past this. */
const longestTimer = 2 ** 31 - 1;
/** How often a clock that has stopped just short of the limit is read again. */
const shortestTimer = 20;

/** Calls `expired` once `seconds` have passed, not counting the lab's own waits. Gives what cancels that. */
export function startDeadline(
  { seconds, waitedSeconds = () => 0 }: Pick<Command, "seconds" | "waitedSeconds">,
  expired: () => void,
): () => void {
  const used = (): number => performance.now() - 1000 * waitedSeconds();
  const limit = used() + seconds * 1000;
  let timer: NodeJS.Timeout | undefined;
  const check = (): void => {
    const left = limit - used();
    if (left < 1) expired();
    else timer = setTimeout(check, Math.min(Math.max(left, shortestTimer), longestTimer));
  };
  timer = setTimeout(check, Math.min(seconds * 1000, longestTimer));
  return () => clearTimeout(timer);
}
