import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { ifPossible } from "../../../common/errors.ts";
import { Fault } from "../../fault.ts";
import type { Mount } from "../sandbox.ts";
import { within } from "./folders.ts";

/** Real paths that trials must not see. `all` has the lab's parent too. */
export interface PrivateFolders {
  lab: string;
  home: string | undefined;
  all: readonly string[];
}

/** One step in building a container's file system. A later layer lies over an earlier one. */
export type Layer =
  | { kind: "bind"; at: string; source: string }
  | { kind: "link"; at: string; target: string }
  | { kind: "mask"; at: string };

const system = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt", "/nix/store", "/gnu/store"];
/** Nothing would run without these, so they stay when one is the home folder or the lab's parent. */
const vital = /^(\/usr)?(\/(s?bin|lib\w*|share)?)?$/;

export function privateFolders(labFolder: string): PrivateFolders {
  const real = (path: string): string => ifPossible(() => realpathSync(path)) ?? resolve(path);
  const lab = real(labFolder);
  const [home, parent] = [real(homedir()), dirname(lab)].map((path) => (vital.test(path) ? undefined : path));
  return { lab, home, all: [...new Set([lab, home, parent])].filter((path) => path !== undefined) };
}

/** Whether bubblewrap shows this real path to every trial, as part of the system. */
export function isSystemPath(path: string, lab: string): boolean {
  const isIn = (folders: readonly string[]): boolean => folders.some((folder) => within(folder, path));
  return isIn(system) && !isIn(privateFolders(lab).all);
}

export function mountSource({ source }: Mount): string {
  const real = ifPossible(() => realpathSync(source));
  if (real === undefined) throw new Fault("sandbox-failed", `Could not mount ${source}: it is missing or unreadable.`);
  return real;
}

/** The system and these paths, each at its own place and with the links that lead to it, less what is hidden. */
export function hostView(paths: readonly string[], hidden: readonly string[]): Layer[] {
  const wanted = new Map<string, Layer>();
  for (const path of [...system, ...paths]) {
    const real = ifPossible(() => realpathSync(path));
    if (real === undefined) continue;
    if (!system.includes(path) && hidden.some((folder) => within(real, folder))) continue;
    if (/^\/(proc|dev|sys|etc|trial)(\/|$)/.test(real)) continue;
    for (const link of linksOn(path)) if (!within("/etc", link.at)) wanted.set(link.at, link);
    wanted.set(real, { kind: "bind", at: real, source: real });
  }
  for (const at of hidden) if (existsSync(at)) wanted.set(at, { kind: "mask", at });

  const layers: Layer[] = [];
  for (const layer of [...wanted.values()].sort((a, b) => a.at.length - b.at.length)) {
    const shown = layers.findLast(({ at }) => within(at, layer.at))?.kind === "bind";
    if (shown === (layer.kind === "mask")) layers.push(layer);
  }
  return layers;
}

/** A mount, less the hidden folders below it. One that is itself mounted was asked for, and is shown. */
export function mountView(source: string, at: string, hidden: readonly string[]): Layer[] {
  const below = hidden.filter((folder) => folder !== source && within(source, folder) && existsSync(folder));
  const outermost = below.filter((folder) => !below.some((other) => other !== folder && within(other, folder)));
  return [
    { kind: "bind", at, source },
    ...outermost.map((folder): Layer => ({ kind: "mask", at: join(at, relative(source, folder)) })),
  ];
}

/** Every link that is followed on the way to a path that exists. */
function linksOn(path: string): Layer[] {
  const links: Layer[] = [];
  const parts = path.split("/");
  let here = "/";
  for (let part = parts.shift(); part !== undefined; part = parts.shift()) {
    const at = join(here, part);
    if (ifPossible(() => lstatSync(at))?.isSymbolicLink()) {
      const target = readlinkSync(at);
      links.push({ kind: "link", at, target });
      parts.unshift(...target.split("/"));
      if (target.startsWith("/")) here = "/";
    } else here = at;
  }
  return links;
}
