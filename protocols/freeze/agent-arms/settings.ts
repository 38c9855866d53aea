import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { instructionNames, settingsFiles, skillOf } from "../../../agents/agents.ts";
import { literalPattern } from "../../../common/text.ts";
import { isTree, type Tree } from "../../../input/json.ts";
import type { Folder, FolderPair } from "./folders.ts";

/** A file that can't be parsed is the agent's to complain of. */
export function settingsIn(folder: Folder, path: string): Tree {
  try {
    const value: unknown = (path.endsWith(".toml") ? parseToml : parseJsonc)(folder.text(path) ?? "");
    return isTree(value) ? value : {};
  } catch (error) {
    if (error instanceof TomlError) return {};
    throw error;
  }
}

/** Each hook's command, with every place where it is set. */
function hooksIn(node: unknown, place: string, found: Map<string, string>): Map<string, string> {
  if (Array.isArray(node)) for (const item of node) hooksIn(item, place, found);
  if (!isTree(node)) return found;
  const command = node.command ?? node.prompt ?? node.url;
  if (typeof command === "string") {
    const name = `the hook \`${command}\``;
    return found.set(name, `${found.get(name) ?? ""}${place} ${JSON.stringify(node)}`);
  }
  for (const [key, item] of Object.entries(node)) hooksIn(item, `${place} ${key} ${node.matcher ?? ""}`, found);
  return found;
}

/** The hooks and MCP servers that differ in a settings file, each with its text, and whether anything else does. */
function differences({ before, after }: FolderPair, path: string): { parts: Map<string, string>; hasMore: boolean } {
  const { hooks = "", servers = "", enabling = [] } = settingsFiles.get(path) ?? {};
  const read = (folder: Folder): { parts: Map<string, string>; rest: Tree } => {
    const { [hooks]: ownHooks, [servers]: ownServers, $schema: _, ...rest } = settingsIn(folder, path);
    const parts = hooksIn(ownHooks, "", new Map());
    for (const [name, server] of Object.entries(isTree(ownServers) ? ownServers : {})) {
      parts.set(`the MCP server ${name}`, JSON.stringify(server));
    }
    for (const key of enabling) delete rest[key];
    return { parts, rest };
  };
  const [was, is] = [read(before), read(after)];
  const names = [...was.parts.keys(), ...is.parts.keys()].filter((name) => was.parts.get(name) !== is.parts.get(name));
  return {
    parts: new Map(names.map((name) => [name, `${was.parts.get(name) ?? ""} ${is.parts.get(name) ?? ""}`])),
    hasMore: !isDeepStrictEqual(was.rest, is.rest),
  };
}

/**
 * Counts an arm's changes as its user would. A skill's files are one. So is a hook or an MCP server, with the files,
 * variables and secrets that it names. `isOwnFolder`: the arm adds or removes this folder whole.
 */
export function groupChanges(
  changes: readonly string[],
  pair: FolderPair,
  isOwnFolder: (path: string) => boolean,
): string[] {
  const pathOf = (change: string): string => /^files\.(.*)/s.exec(change)?.[1] ?? "";
  const files = changes.filter((change) => settingsFiles.has(pathOf(change)));
  const found = new Map(files.map((change) => [change, differences(pair, pathOf(change))]));
  const parts = new Map([...found.values()].flatMap((each) => [...each.parts]));
  const namer = (word: string): string | undefined => {
    const pattern = new RegExp(`(?<![\\w.-])${literalPattern(word)}(?![\\w.-])`);
    return [...parts].find(([, text]) => pattern.test(text))?.[0];
  };
  const named = changes.map(pathOf).filter((path) => path && namer(path));
  // Two hooks that run one of the arm's scripts, before and after a tool, are one.
  const sameAs = (part: string): string => namer(named.find((path) => parts.get(part)?.includes(path)) ?? "\0") ?? part;

  const groups = changes.flatMap((change): string[] => {
    const own = found.get(change);
    if (own) return [...[...own.parts.keys()].map(sameAs), ...(own.hasMore || parts.size === 0 ? [change] : [])];
    const path = pathOf(change);
    const skill = skillOf(path);
    if (skill) return [`the skill ${posix.basename(skill)}`];
    if (instructionNames.has(posix.basename(path))) return [change];
    const beside = named.find((each) => {
      const folder = posix.dirname(each);
      return path.startsWith(`${folder}/`) && isOwnFolder(folder);
    });
    const word = named.includes(path) ? path : (beside ?? /^(?:env|secrets|mounts|services)\.(.+)/s.exec(change)?.[1]);
    const part = word && namer(word);
    return [part ? sameAs(part) : change];
  });
  return [...new Set(groups)];
}
