import { closeSync, existsSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { release } from "node:os";
import { join, relative, resolve } from "node:path";
import { Writable } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { Fault } from "../../fault.ts";
import { endingOf } from "../ending.ts";
import type { ContainerSpec, Ending } from "../sandbox.ts";
import { type Enclosure, type Folders, type Isolation, openContainer } from "./container.ts";
import { resolverFiles, user, writeEtc } from "./etc.ts";
import { ifPossible } from "./faults.ts";
import { reach, reclaim, vacate, within } from "./folders.ts";
import { watchMemory } from "./memory.ts";
import { hostRoute, type Network, privateNetwork } from "./network.ts";
import { findOnPath, type Programs } from "./programs.ts";
import type { Scratch } from "./scratch.ts";
import { kill, start } from "./start.ts";
import type { Launch, Running } from "./supervise.ts";
import { hostView, type Layer, mountSource, mountView, type PrivateFolders } from "./view.ts";

const inside: Folders = { work: "/trial/work", home: user.home, tmp: "/tmp" };
const wrappers = "/trial/bin";

const isolationFlags = [
  ["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"],
  ["--uid", user.id, "--gid", user.id, "--hostname", user.name, "--cap-drop", "ALL"],
  ["--die-with-parent", "--new-session", "--json-status-fd", "3"],
].flat();

/** bwrap ties the container's life to the runner's only late. If the runner died before that, this write is fatal. */
const checkRunner = "echo >&5 || exit; exec 5>&-; ";

/** Linux counts processes for each user namespace since 5.14, and never holds root to the count. */
export function countsProcesses(): boolean {
  const [major = 0, minor = 0] = release().split(".").map(Number);
  return process.getuid?.() !== 0 && (major > 5 || (major === 5 && minor >= 14));
}

/** Throws a `Fault` that says how to mend it, unless a real container has just run. */
export async function bubblewrap(scratch: Scratch, programs: Programs, hidden: PrivateFolders): Promise<Isolation> {
  const bwrap = findOnPath("bwrap");
  if (!bwrap) {
    const advice =
      process.platform === "linux"
        ? "`bwrap` is not on PATH. Install the bubblewrap package (`apt install bubblewrap`, `dnf install bubblewrap`)."
        : "bubblewrap runs only on Linux. To contain trials here, name a Docker `image` in the protocol.";
    throw new Fault("sandbox-failed", advice);
  }
  const etc = join(scratch.root, "etc");
  writeEtc(etc);
  const masked = [...hidden.all, scratch.root];
  const host = hostView(programs.parts, masked);
  if (existsSync(programs.wrappers)) host.push({ kind: "bind", at: wrappers, source: programs.wrappers });

  const layersFor = (spec: ContainerSpec): Layer[] => {
    const mounts = spec.mounts
      .map((mount) => ({ source: mountSource(mount), at: resolve(inside.work, mount.target) }))
      .sort((a, b) => a.at.length - b.at.length);
    if (mounts.some(({ source }) => source === hidden.lab)) {
      throw new Fault("sandbox-failed", "The lab can't be mounted, because it holds the answers. Mount a part of it.");
    }
    // A read-only `/etc` has no room for a new name.
    const etcParts = mounts.some(({ at }) => within("/etc", at)) ? readdirSync(etc) : [""];
    return [
      ...etcParts.map((name): Layer => ({ kind: "bind", at: join("/etc", name), source: join(etc, name) })),
      ...(spec.network ? resolverFiles() : []).map((at): Layer => ({ kind: "bind", at, source: at })),
      ...host,
      ...mounts.flatMap(({ source, at }) => mountView(source, at, masked)),
    ];
  };

  const withFlags = (flags: readonly string[]): Isolation => ({
    kind: "bubblewrap",
    usesHostPorts: (spec) => spec.network,
    async enclose(spec: ContainerSpec, folders: Folders): Promise<Enclosure> {
      const layers = layersFor(spec);
      const network = await networkFor(bwrap, spec);
      const own = { PATH: programs.path(wrappers), HOME: inside.home, TMPDIR: inside.tmp, LANG: "C.UTF-8" };
      const program: [string, ...string[]] = network?.enter ? [...network.enter, bwrap] : [bwrap];
      return {
        gatewayUrl: network?.url,
        launch: (launch) =>
          run(scratch, spec, launch, program, [
            ...flags,
            ...(spec.network || network ? [] : ["--unshare-net"]),
            ...fileSystem(folders, layers),
            ...Object.entries({ ...own, ...launch.env }).flatMap((variable) => ["--setenv", ...variable]),
          ]),
        close: async () => network?.close(),
      };
    },
  });

  const strict = withFlags([...isolationFlags, "--disable-userns"]);
  let problem = await probe(scratch, strict);
  if (problem === undefined) return strict;
  if (problem.includes("--disable-userns")) {
    // Before 0.8, which Ubuntu 22.04 predates.
    const older = withFlags(isolationFlags);
    problem = await probe(scratch, older);
    if (problem === undefined) return older;
  }
  throw new Fault(
    "sandbox-failed",
    `${bwrap} can't make a container (${problem}). It needs user namespaces: on Ubuntu 23.10 and later, allow them ` +
      "for bwrap with an AppArmor profile; elsewhere, check the sysctl user.max_user_namespaces; inside Docker, run " +
      "the outer container with --privileged.",
  );
}

async function probe(scratch: Scratch, isolation: Isolation): Promise<string | undefined> {
  const spec = { files: [], home: [], mounts: [], network: false, serves: false };
  const container = await openContainer(scratch, isolation, spec);
  try {
    const quiet = { stdout: () => {}, stderr: () => {}, outputBytes: 1024 };
    const ending = await container.exec({ script: ":", env: {}, stdin: new Uint8Array(), seconds: 30, ...quiet });
    return ending.stop === "exit" && ending.code === 0 ? undefined : `an empty command ended with ${ending.stop}`;
  } catch (error) {
    if (error instanceof Fault && error.code === "sandbox-failed") return error.message;
    throw error;
  } finally {
    await container.close();
  }
}

async function networkFor(bwrap: string, { network, serves, gateway }: ContainerSpec): Promise<Network | undefined> {
  if (network) return gateway && hostRoute(gateway);
  return serves || gateway ? privateNetwork(bwrap, gateway) : undefined;
}

/** bwrap's arguments for the file system. Mount points in the trial's own folders are first taken back from it. */
function fileSystem(folders: Folders, layers: readonly Layer[]): string[] {
  const names = ["work", "home", "tmp"] as const;
  const args = [
    "--proc",
    "/proc",
    "--dev",
    "/dev",
    ...names.flatMap((name) => ["--bind", folders[name], inside[name]]),
  ];
  for (const layer of layers) {
    const name = names.find((each) => layer.at.startsWith(`${inside[each]}/`));
    if (name) {
      const place = reach(folders[name], relative(inside[name], layer.at));
      if (layer.kind === "link") vacate(folders[name], place);
      else if (layer.kind === "mask" || statSync(layer.source).isDirectory()) reclaim(place);
      else if (!lstatSync(place, { throwIfNoEntry: false })?.isFile()) {
        vacate(folders[name], place);
        writeFileSync(place, "", { flag: "wx" });
      }
    }
    if (layer.kind === "bind") args.push("--ro-bind", layer.source, layer.at);
    else if (layer.kind === "link") args.push("--symlink", layer.target, layer.at);
    else args.push("--tmpfs", layer.at);
  }
  const masks = layers.filter(({ kind }) => kind === "mask").map(({ at }) => at);
  return [...args, ...[...masks, "/proc", "/"].flatMap((at) => ["--remount-ro", at]), "--chdir", inside.work];
}

async function run(
  scratch: Scratch,
  { memory, processes }: ContainerSpec,
  { script, stdio, stop }: Launch,
  program: readonly [string, ...string[]],
  args: readonly string[],
): Promise<Running> {
  let status = "";
  let killing = false;
  const reported = (field: RegExp): number | undefined => {
    const value = status.match(field)?.[1];
    return value === undefined ? undefined : Number(value);
  };
  const init = (): number | undefined => reported(/"child-pid": (\d+)\D/);
  const exitCode = (): number | undefined => reported(/"exit-code": (\d+)\D/);
  // Killing bwrap while it sets up would leave the command running; killing the container's first process never does.
  const killInit = (): void => {
    const pid = init();
    if (killing && pid !== undefined && exitCode() === undefined) kill(pid);
  };
  const { reaper } = scratch;
  const statusPipe = await scratch.pipes.open((chunk) => {
    status += chunk;
    killInit();
  });

  // bwrap's own first process counts too. The option is `-p` in dash and `-u` in other shells.
  const count = processes !== undefined && countsProcesses() ? processes + 1 : undefined;
  const limit = count === undefined ? "" : `ulimit -u ${count} 2>/dev/null || ulimit -p ${count}; `;
  const { child, pid, exited } = await start(
    [...program, "--args", "4", "--", "/bin/sh", "-c", checkRunner + limit + script, "sh"],
    { cwd: "/", env: {}, stdio: [...stdio, statusPipe.writer, "pipe", statusPipe.writer] },
  ).finally(() => closeSync(statusPipe.writer));
  reaper.write(`+ ${pid}\n`);
  // Through a pipe, so that secrets and host paths are on no command line.
  const argsPipe = child.stdio[4];
  if (argsPipe instanceof Writable) argsPipe.on("error", () => {}).end(`${args.join("\0")}\0`);

  const unwatch = memory === undefined ? undefined : watchMemory(init, memory, () => stop("out-of-memory"));
  const ended = exited.then(async ({ signal }): Promise<Ending | undefined> => {
    unwatch?.();
    if (signal !== null) {
      killing = true;
      kill(-pid);
      killInit();
    }
    await statusPipe.drained;
    await emptied(init());
    scratch.forget(pid);
    const code = exitCode();
    return code === undefined ? undefined : endingOf(code);
  });
  return {
    ended,
    kill(): void {
      killing = true;
      killInit();
      // A bwrap that hangs before it has made a container has nothing else to kill.
      if (init() === undefined) void setTimeout(2000, undefined, { ref: false }).then(() => child.kill("SIGKILL"));
    },
  };
}

/** The kernel kills what is left in a container a moment after bwrap has ended. */
async function emptied(init: number | undefined): Promise<void> {
  for (let tries = 0; init !== undefined && tries < 5000; tries++) {
    if (!ifPossible(() => readFileSync(`/proc/${init}/task/${init}/children`, "utf8"))) return;
    await setTimeout(1);
  }
}
