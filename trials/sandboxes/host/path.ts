import { accessSync, closeSync, constants, openSync, readdirSync, readSync, realpathSync, statSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { ifPossible } from "../../../common/errors.ts";

export function userPath(): string[] {
  return [...new Set((process.env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(":"))];
}

export function findOnPath(name: string): string | undefined {
  return userPath()
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, name))
    .find(isProgram);
}

export function firstLine(file: string): string {
  const fd = isProgram(file) ? ifPossible(() => openSync(file, "r")) : undefined;
  if (fd === undefined) return "";
  const head = Buffer.alloc(256);
  const length = ifPossible(() => readSync(fd, head));
  closeSync(fd);
  return head.toString("utf8", 0, length).split("\n", 1)[0] ?? "";
}

export function isProgram(file: string): boolean {
  return Boolean(
    ifPossible(() => {
      accessSync(file, constants.X_OK);
      return statSync(file).isFile();
    }),
  );
}

export function realOf(path: string): string | undefined {
  return ifPossible(() => realpathSync.native(path));
}

export function list(folder: string): string[] {
  return ifPossible(() => readdirSync(folder)) ?? [];
}
