import { Fault } from "../../fault.ts";
import type { ContainerSpec } from "../sandbox.ts";
import type { ContainerConfig } from "./engine.ts";
import type { ResourceUse } from "./keeper.ts";
import { ownProcesses } from "./scripts.ts";

type Limits = Pick<ContainerSpec, "memory" | "processes">;

export const limitAdvice =
  "A rootless engine needs cgroup v2, with the memory and pids controllers delegated by systemd.";

/** runc needs several threads inside the container to start a command. */
const fewestProcesses = 8;

export function limitConfig({ memory, processes }: Limits): NonNullable<ContainerConfig["HostConfig"]> {
  const bytes = memory === undefined ? undefined : Math.round(memory * 2 ** 20);
  const count = processes === undefined ? undefined : Math.max(processes, fewestProcesses) + ownProcesses;
  return { Memory: bytes, MemorySwap: bytes, PidsLimit: count };
}

/** An engine drops a limit that it can't enforce with a mere warning, or none, so only the kernel is believed. */
export function checkLimits(limits: Limits, kernel: ResourceUse): void {
  const { Memory, PidsLimit } = limitConfig(limits);
  const ignored = (what: string, advice: string): Fault =>
    new Fault("limit-ignored", `The Docker engine did not enforce the limit of ${what}. ${advice}`);
  const holds = (asked: number, found = Number.POSITIVE_INFINITY): boolean => found <= asked;
  if (Memory !== undefined && !(holds(Memory, kernel.memory) && kernel.kills !== undefined)) {
    throw ignored(`${limits.memory} MB of memory`, limitAdvice);
  }
  if (Memory !== undefined && kernel.swaps) {
    throw ignored(
      `${limits.memory} MB of memory`,
      "It can't limit swap: boot it with swapaccount=1, or turn swap off.",
    );
  }
  if (typeof PidsLimit === "number" && !holds(PidsLimit, kernel.processes)) {
    throw ignored(`${limits.processes} processes`, limitAdvice);
  }
}

/** Whether the container's own limit killed a process between two readings. The machine's running out is a fault. */
export function ranOutOfMemory({ memory }: Limits, before: ResourceUse, after: ResourceUse): boolean {
  if ((after.kills ?? 0) <= (before.kills ?? 0)) return false;
  if (memory !== undefined && (after.overruns === undefined || after.overruns > (before.overruns ?? 0))) return true;
  throw new Fault(
    "engine-failed",
    "The Docker engine's machine ran out of memory and killed a process of the trial. " +
      "Give it more memory, run fewer trials at once, or set a lower `limits.memory`.",
  );
}
