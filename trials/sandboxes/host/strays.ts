import { existsSync, readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { ifPossible } from "../../../common/errors.ts";
import { kill } from "./start.ts";

/** What shows that a process is a plain command's: its session, or failing that its home folder. */
interface Marks {
  session: number;
  home: string | undefined;
}

const maxToCheck = 64;

function read(path: string): string {
  return ifPossible(() => readFileSync(path, "utf8")) ?? "";
}

/** The process id that Linux gave out last. Elsewhere it is NaN. */
export function lastPid(): number {
  return process.platform === "linux" ? Number(read("/proc/loadavg").split(" ")[4]) : Number.NaN;
}

function isStray(pid: number, { session, home }: Marks, sessionsAfter = 0): boolean {
  if (!existsSync(`/proc/${pid}`)) return false;
  const stat = read(`/proc/${pid}/stat`);
  const [state, , , itsSession] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!state || state === "Z") return false;
  if (Number(itsSession) === session) return true;
  if (home === undefined || Number(itsSession) <= sessionsAfter) return false;
  return read(`/proc/${pid}/environ`).includes(`HOME=${home}\0`);
}

/** Whether a short command surely left nothing running. Ids rise, so only the few given out since need a look. */
export function leftNothing(marks: Marks, before: number): boolean {
  let checked = before;
  for (;;) {
    const last = lastPid();
    if (!(last > before && last >= checked && last - before <= maxToCheck)) return false;
    if (last === checked) return true;
    while (checked < last) if (isStray(++checked, marks, before)) return false;
  }
}

/** Where there is a `/proc`, kills what a process group's death left, and waits until it is gone. */
export async function killStrays(marks: Marks): Promise<void> {
  // A daemon that is forking itself can slip through one look.
  for (let round = 0, clean = 0; round < 1000 && clean < 2; round++) {
    const pids = (ifPossible(() => readdirSync("/proc")) ?? []).map(Number).filter(Number.isInteger);
    clean = pids.filter((pid) => isStray(pid, marks) && kill(pid)).length === 0 ? clean + 1 : 0;
    if (clean === 0) await setTimeout(1);
  }
}
