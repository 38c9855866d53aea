import { readdirSync, readFileSync, realpathSync } from "node:fs";
import { constants } from "node:os";
import { isAbsolute, posix } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Fault } from "../../fault.ts";
import { endingOf } from "../ending.ts";
import type { ContainerSpec, Ending, Mount } from "../sandbox.ts";
import type { Enclosure, Folders, Isolation } from "./container.ts";
import { ifPossible } from "./faults.ts";
import { lay } from "./folders.ts";
import { hostRoute } from "./network.ts";
import type { Programs } from "./programs.ts";
import type { Scratch } from "./scratch.ts";
import { kill, start } from "./start.ts";
import type { Launch, Running } from "./supervise.ts";
import { mountSource } from "./view.ts";

/** The shell tells the reaper of itself: the runner could be killed between starting it and saying so. */
const announce = 'echo "+ $$" >&3; exec 3>&-; ';

export function plainProcess(scratch: Scratch, programs: Programs): Isolation {
  const own = {
    PATH: programs.path(programs.wrappers),
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
  };
  return {
    kind: "process",
    usesHostPorts: () => true,
    async enclose(spec: ContainerSpec, folders: Folders): Promise<Enclosure> {
      await lay(folders.work, spec.mounts.flatMap(asLink));
      const route = spec.gateway && (await hostRoute(spec.gateway));
      let commands = 0;
      return {
        gatewayUrl: route?.url,
        async launch({ script, env, stdio }: Launch): Promise<Running> {
          const { pid, exited } = await start(["/bin/sh", "-c", announce + script, "sh"], {
            cwd: folders.work,
            env: { ...own, HOME: folders.home, TMPDIR: folders.tmp, ...env },
            stdio: [...stdio, scratch.reaper],
          });
          commands++;
          const began = performance.now();
          const ended = exited.then(async ({ code, signal }): Promise<Ending> => {
            kill(-pid);
            // While a daemon runs, having this container's home does not show whose a process is.
            await killStrays(pid, performance.now() - began, --commands === 0 ? folders.home : undefined);
            scratch.forget(pid);
            return signal !== null && signal in constants.signals ? { stop: "signal", signal } : endingOf(code ?? 128);
          });
          return { kill: () => kill(-pid), ended };
        },
        close: async (): Promise<void> => route?.close(),
      };
    },
  };
}

function asLink(mount: Mount): { path: string; link: string }[] {
  const source = mountSource(mount);
  if (!isAbsolute(mount.target)) return [{ path: posix.join(mount.target, "."), link: source }];
  if (ifPossible(() => realpathSync(mount.target)) === source) return [];
  throw new Fault(
    "sandbox-failed",
    `A plain process can't be shown ${mount.source} at ${mount.target}. Mount it at a relative path, or at its own.`,
  );
}

/** Where there is a `/proc`, kills what left the command's process group but kept its session or its home. */
async function killStrays(session: number, age: number, home: string | undefined): Promise<void> {
  const read = (pid: number, file: string): string =>
    ifPossible(() => readFileSync(`/proc/${pid}/${file}`, "utf8")) ?? "";
  const isStray = (pid: number): boolean => {
    const stat = read(pid, "stat");
    const [state, , , itsSession] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    if (!state || state === "Z") return false;
    return Number(itsSession) === session || (home !== undefined && read(pid, "environ").includes(`HOME=${home}\0`));
  };
  for (let round = 0; round < 200; round++) {
    if (startedSince(session, age).filter(isStray).filter(kill).length === 0) return;
    await setTimeout(1);
  }
}

/** Process ids rise, so after a short command only a few can be its own. */
function startedSince(first: number, age: number): number[] {
  if (process.platform !== "linux") return [];
  const last = Number(ifPossible(() => readFileSync("/proc/loadavg", "utf8"))?.split(" ")[4]);
  const all = (ifPossible(() => readdirSync("/proc")) ?? []).map(Number).filter(Number.isInteger);
  return age < 1000 && last >= first ? all.filter((pid) => pid > first && pid <= last) : all;
}
