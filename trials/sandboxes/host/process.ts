import { realpathSync } from "node:fs";
import { isAbsolute, posix } from "node:path";
import { ifPossible } from "../../../common/errors.ts";
import { shellWord } from "../../../common/text.ts";
import { Fault } from "../../fault.ts";
import { endingOf } from "../ending.ts";
import type { CommandEnd, ContainerSpec, Mount } from "../sandbox.ts";
import type { Enclosure, Folders, Isolation } from "./container.ts";
import { copyIn } from "./folders.ts";
import { hostRoute } from "./network.ts";
import type { Programs } from "./programs.ts";
import { killStrays, lastPid, leftNothing } from "./strays.ts";
import type { Launch, RunningProcess } from "./supervise.ts";
import { mountSource } from "./view.ts";

/** In less time than this, process ids can't have gone full circle. */
const shortMilliseconds = 500;
/** The command dies with its launcher, whose process group it can kill. */
const killed: CommandEnd = { stop: "signal", signal: "SIGKILL" };

export function plainProcess(programs: Programs): Isolation {
  const own = {
    PATH: programs.path(programs.wrappers),
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
  };
  return {
    kind: "process",
    usesHostPorts: () => true,
    async enclose(spec: ContainerSpec, folders: Folders): Promise<Enclosure> {
      await copyIn(folders.work, spec.mounts.flatMap(asLink));
      const route = spec.gateway && (await hostRoute(spec.gateway));
      let commands = 0;
      return {
        gatewayUrl: route?.url,
        launch({ launcher, script, env, redirections }: Launch): RunningProcess {
          const variables = Object.entries({ ...own, HOME: folders.home, TMPDIR: folders.tmp, ...env });
          const steps = [
            `exec 5>&1 ${redirections}`,
            `cd ${shellWord(folders.work)}`,
            "unset OLDPWD",
            `export ${variables.map(([name, value]) => `${name}=${shellWord(value)}`).join(" ")}`,
            "echo started >&5",
            `exec /bin/sh -c -- ${shellWord(script)} sh 5>&-`,
          ];
          const [before, began] = [lastPid(), performance.now()];
          commands++;
          const ended = launcher.run(`(${steps.join(" && ")})`).then(async ({ status, said }) => {
            // While a daemon runs, having this container's home does not show whose a process is.
            const marks = { session: launcher.pid, home: --commands === 0 ? folders.home : undefined };
            if (status === undefined || performance.now() - began > shortMilliseconds || !leftNothing(marks, before)) {
              launcher.kill();
              await killStrays(marks);
            }
            if (!said.startsWith("started")) return undefined;
            return status === undefined ? killed : endingOf(status);
          });
          return { kill: () => launcher.kill(), ended };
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
