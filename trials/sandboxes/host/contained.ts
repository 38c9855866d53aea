import { existsSync, readFileSync } from "node:fs";
import { release } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { ifPossible } from "../../../common/errors.ts";
import { shellWord } from "../../../common/text.ts";
import { endingOf } from "../ending.ts";
import type { CommandEnd, ContainerSpec } from "../sandbox.ts";
import { watchMemory } from "./memory.ts";
import { kill } from "./start.ts";
import type { Launch, RunningProcess } from "./supervise.ts";

/** bwrap ties the container's life to its parent's only late. If the runner died before that, this write is fatal. */
const checkRunner = "echo >&5 || exit; exec 5>&-; ";
/** How long a bwrap that is to be killed gets to name the container's first process. */
const setUpMilliseconds = 2000;

/** Linux counts processes for each user namespace since 5.14, and never holds root to the count. */
export function countsProcesses(): boolean {
  const [major = 0, minor = 0] = release().split(".").map(Number);
  return process.getuid?.() !== 0 && (major > 5 || (major === 5 && minor >= 14));
}

/** Runs one command under bwrap, which `program` starts, with these options. */
export function runContained(
  { memory, processes }: ContainerSpec,
  { launcher, script, redirections, stop }: Launch,
  program: readonly string[],
  options: readonly string[],
): RunningProcess {
  let init: number | undefined;
  let exitCode: number | undefined;
  let killing: NodeJS.Timeout | undefined;
  // Killing bwrap while it sets up would leave the command running; killing the container's first process never does.
  const killInit = (): void => {
    if (init !== undefined && exitCode === undefined) kill(init);
  };
  const hear = (said: string): void => {
    const known = init !== undefined;
    [init, exitCode] = [/"child-pid": (\d+)\D/, /"exit-code": (\d+)\D/].map((field) => {
      const value = said.match(field)?.[1];
      return value === undefined ? undefined : Number(value);
    });
    if (killing && !known) killInit();
  };

  // bwrap's own first process counts too. The option is `-p` in dash and `-u` in other shells.
  const count = processes !== undefined && countsProcesses() ? processes + 1 : undefined;
  const limit = count === undefined ? "" : `ulimit -u ${count} 2>/dev/null || ulimit -p ${count}; `;
  const command = [
    ...program,
    "--json-status-fd",
    "3",
    "--args",
    "4",
    "/bin/sh",
    "-c",
    checkRunner + limit + script,
    "sh",
  ];
  // The options hold secrets and host paths.
  const text = launcher.feed(options, `${command.map(shellWord).join(" ")} 3>&1 5>&1 ${redirections}`);

  const unwatch =
    memory === undefined
      ? undefined
      : watchMemory(
          () => init,
          memory,
          () => stop("out-of-memory"),
        );
  const ended = launcher.run(text, hear).then(async (): Promise<CommandEnd | undefined> => {
    unwatch?.();
    if (exitCode === undefined) {
      // Something other than the command failed, and may have left bwrap half set up.
      launcher.kill();
    }
    await emptied(init);
    clearTimeout(killing);
    return exitCode === undefined ? undefined : endingOf(exitCode);
  });
  return {
    ended,
    kill(): void {
      killing ??= setTimeout(() => launcher.kill(), setUpMilliseconds);
      killInit();
    },
  };
}

/** The kernel kills what is left in a container a moment after bwrap has ended. */
async function emptied(init: number | undefined): Promise<void> {
  const children = `/proc/${init}/task/${init}/children`;
  for (let tries = 0; tries < 5000; tries++) {
    if (!existsSync(children) || !ifPossible(() => readFileSync(children, "utf8"))) return;
    await sleep(1);
  }
}
