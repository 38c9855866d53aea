import { constants } from "node:os";
import type { CommandEnd } from "./sandbox.ts";

/** No process dies of these, so 128 plus their number can only be an exit status. */
const harmless = ["SIGCHLD", "SIGCONT", "SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU", "SIGURG", "SIGWINCH", "SIGINFO"];

/** A shell reports a program's death by signal n as 128 + n, which nothing can tell from `exit` with that number. */
export function endingOf(status: number): CommandEnd {
  const signal = Object.entries(constants.signals).find(([, number]) => number === status - 128)?.[0];
  return signal === undefined || harmless.includes(signal)
    ? { stop: "exit", code: status }
    : { stop: "signal", signal };
}
