import { Fault } from "../../fault.ts";

/** How long the engine may say nothing before it counts as hung. */
export const patience = { call: 120, pull: 600, build: 3600 } as const;

/** Waits for the engine, but not for ever. Work that is making progress calls `alive` to start the wait again. */
export async function patiently<T>(
  doing: string,
  work: (signal: AbortSignal, alive: () => void) => Promise<T>,
  seconds: number = patience.call,
): Promise<T> {
  const abort = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const hung = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      reject(new Fault("engine-failed", `Could not ${doing}: the Docker engine said nothing for ${seconds} seconds.`));
      abort.abort();
    }, seconds * 1000);
  });
  try {
    return await Promise.race([hung, work(abort.signal, () => timer?.refresh())]);
  } finally {
    clearTimeout(timer);
    timer = undefined;
  }
}
