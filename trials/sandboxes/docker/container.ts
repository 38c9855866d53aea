import { randomBytes } from "node:crypto";
import { Fault } from "../../fault.ts";
import type { CommandEnd, Container, ContainerSpec, Placed } from "../sandbox.ts";
import { archive, type Owner, placed, root, type TarEntry } from "./archive.ts";
import { type CommandContext, runCommand, startDaemon } from "./command.ts";
import { type ContainerConfig, type Engine, type ImageInfo, Rejection } from "./engine.ts";
import { type Keeper, startKeeper } from "./keeper.ts";
import { checkLimits, limitConfig } from "./limits.ts";
import { type Mounting, planMounts } from "./mounts.ts";
import { patiently } from "./patience.ts";
import { inside, keeperScript, ownerScript } from "./scripts.ts";
import { launch } from "./streams.ts";
import { gatewayUrl, openTunnel, type Tunnel, tunnelCommand } from "./tunnel.ts";

/** What the containers of one sandbox share. */
export interface Shared {
  engine: Engine;
  lab: string;
  labels: Readonly<Record<string, string>>;
  /** Every container that may exist on the engine. */
  made: Set<string>;
  /** The ids behind each image's USER, which only a running container can tell. */
  owners: Map<string, Owner>;
}

export async function openContainer(shared: Shared, image: ImageInfo, spec: ContainerSpec): Promise<Container> {
  const { engine, made } = shared;
  const name = `lab-${randomBytes(8).toString("hex")}`;
  const [mountsName, tunnelName] = [`${name}-mounts`, `${name}-gateway`];
  const user = image.Config?.User || "0";
  const mounting = planMounts(spec.mounts, shared.lab);
  const closing = new AbortController();
  let keeper: Keeper | undefined;
  let tunnel: Tunnel | undefined;
  let closed: Promise<void> | undefined;

  const create = (as: string, config: ContainerConfig): Promise<void> => {
    made.add(as);
    const common = commonConfig(image, shared.labels);
    return engine.create(as, { ...common, ...config, HostConfig: { ...common.HostConfig, ...config.HostConfig } });
  };
  const removeAll = async (): Promise<void> => {
    closing.abort();
    tunnel?.close();
    keeper?.close();
    for (const each of [tunnelName, name, mountsName].filter((one) => made.has(one))) {
      await engine.remove(each);
      made.delete(each);
    }
  };
  const close = (): Promise<void> => {
    closed ??= removeAll().catch(() => {});
    return closed;
  };

  try {
    const { volumes } = mounting;
    if (volumes.length > 0) await create(mountsName, { HostConfig: { Mounts: volumes.map(emptyVolume) } });
    await create(name, trialConfig(image, spec, volumes.length > 0 ? [`${mountsName}:ro`] : []));
    // Nested volumes get their mount points while they can still be written.
    if (volumes.length > 1) await engine.unpack(mountsName, archive([], root));
    keeper = await startKeeper(engine, name).catch(explainMissingShell);
    checkLimits(spec, await keeper.ask("machine"));

    const owner = shared.owners.get(image.Id) ?? (await ownerOf(engine, name, user));
    shared.owners.set(image.Id, owner);
    if (volumes.length > 0) await engine.unpack(mountsName, archive(mounting.content(), owner));
    await engine.unpack(name, archive(firstEntries(spec, mounting), owner));
    if (spec.gateway) {
      await create(tunnelName, { Entrypoint: tunnelCommand, HostConfig: { NetworkMode: `container:${name}` } });
      tunnel = await openTunnel(engine, tunnelName, spec.gateway);
    }

    const place: CommandContext = { engine, name, user, spec, keeper, closing: closing.signal };
    const checkOpen = (): void => {
      if (closing.signal.aborted) throw new Fault("sandbox-failed", "The container has been closed.");
    };
    return {
      gatewayUrl: tunnel && gatewayUrl,
      async exec(command): Promise<CommandEnd> {
        checkOpen();
        const ending = await runCommand(place, command);
        if (ending.stop !== "aborted") tunnel?.check();
        return ending;
      },
      async serve(daemon): Promise<{ ended: Promise<CommandEnd> }> {
        checkOpen();
        return startDaemon(place, daemon);
      },
      async add(files): Promise<void> {
        checkOpen();
        await engine.unpack(name, archive([trialFolder, ...filled(inside.work, files, mounting)], owner));
      },
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Nothing of the image's starts by itself, and a container stops when the runner lets go of its input. */
function commonConfig(image: ImageInfo, labels: Shared["labels"]): ContainerConfig {
  return {
    Image: image.Id,
    Labels: { ...labels },
    User: "0:0",
    WorkingDir: "/",
    Entrypoint: ["/bin/sh", "-c", keeperScript],
    Cmd: [],
    Healthcheck: { Test: ["NONE"] },
    OpenStdin: true,
    StdinOnce: true,
    HostConfig: { NetworkMode: "none", Init: false, LogConfig: { Type: "none", Config: {} } },
  };
}

function trialConfig(image: ImageInfo, spec: ContainerSpec, volumesFrom: string[]): ContainerConfig {
  const language = image.Config?.Env?.some((variable) => variable.startsWith("LANG=")) ? [] : ["LANG=C.UTF-8"];
  // A private cgroup namespace shows the keeper the container's own limits and counts.
  const cgroups = { CgroupnsMode: "private" };
  return {
    Hostname: "trial",
    // A name without a value unsets it.
    Env: [`HOME=${inside.home}`, "TMPDIR=/tmp", "HOSTNAME", ...language],
    HostConfig: {
      ...limitConfig(spec),
      ...cgroups,
      NetworkMode: spec.network ? "default" : "none",
      VolumesFrom: volumesFrom,
    },
  };
}

function emptyVolume(target: string): NonNullable<NonNullable<ContainerConfig["HostConfig"]>["Mounts"]>[number] {
  const options = { NoCopy: true, Labels: {}, DriverConfig: { Name: "local", Options: {} } };
  return { Type: "volume", Source: "", Target: target, VolumeOptions: options };
}

const trialFolder: TarEntry = { path: "/trial", mode: 0o755, owner: root };

function filled(folder: string, files: readonly Placed[], mounting: Mounting): TarEntry[] {
  return [{ path: folder, mode: 0o755 }, ...placed(folder, files)].filter(({ path }) => !mounting.covers(path));
}

function firstEntries(spec: ContainerSpec, mounting: Mounting): TarEntry[] {
  return [
    ...(mounting.covers("/tmp") ? [] : [{ path: "/tmp", mode: 0o1777, owner: root }]),
    trialFolder,
    ...filled(inside.work, spec.files, mounting),
    ...filled(inside.home, spec.home, mounting),
    ...mounting.fittings,
  ];
}

async function ownerOf(engine: Engine, name: string, user: string): Promise<Owner> {
  if (user === "0") return root;
  let text = "";
  const stdout = (chunk: Buffer): void => {
    text += chunk;
  };
  const { socket, closed } = await launch(engine, name, { script: ownerScript, User: user }, { stdout, stderr() {} });
  await patiently("find the image's user", () => closed).finally(() => socket.destroy());
  const [, uid, gid] = text.match(/^(\d+)\n(\d+)\n$/) ?? [];
  if (gid === undefined) throw new Fault("engine-failed", `Could not find the ids of the image's user, ${user}.`);
  return { uid: Number(uid), gid: Number(gid) };
}

function explainMissingShell(error: unknown): never {
  if (error instanceof Rejection && error.reason.includes("/bin/sh")) {
    throw new Fault("sandbox-failed", "The image has no /bin/sh, which runs every command. Use one that has a shell.");
  }
  throw error;
}
