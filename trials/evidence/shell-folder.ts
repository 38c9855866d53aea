import { randomUUID } from "node:crypto";
import { shellWord } from "../../common/text.ts";
import { endingText } from "../command.ts";
import type { Container } from "../sandboxes/sandbox.ts";
import {
  coarseTickSeconds,
  type FileInfo,
  type Folder,
  fromMode,
  maxFileBytes,
  maxSeconds,
  parentOf,
  shallowFirst,
} from "./folder.ts";

const maxOutputBytes = 64 * 2 ** 20;
/** The paths in one command, which must fit in one argument. */
const maxPaths = 200;
/** No path holds two slashes in a row, so they end a record whatever the name. */
const statFormat = "%f %s %i %Z %z|%n//";

/**
 * A working folder that this machine can't see, as in Docker. It uses the image's own `find`, `stat`, `head` and
 * `readlink`, GNU's or BusyBox's: the engine can only hand over a folder whole.
 */
export function shellFolder(container: Pick<Container, "exec">, signal: AbortSignal): Folder {
  const run = async (script: string): Promise<{ printed: Buffer; code: number }> => {
    const chunks: Buffer[] = [];
    const ending = await container.exec({
      script: `PATH=/usr/bin:/bin:$PATH; [ -L "$PWD" ] && exit 1; ${script}`,
      env: { LC_ALL: "C" },
      stdin: new Uint8Array(),
      seconds: maxSeconds,
      outputBytes: maxOutputBytes,
      stdout: (chunk) => chunks.push(chunk),
      stderr() {},
      signal,
    });
    if (ending.stop !== "exit") throw new Error(`a look at the folder ended with ${endingText(ending)}`);
    return { printed: Buffer.concat(chunks), code: ending.code };
  };
  return {
    async list(skipped) {
      const paths = [...skipped].sort(shallowFirst).slice(0, maxPaths);
      const pruned = paths.map((path) => `-path ${shellWord(`./${path.replace(/[\\*?[]/g, "\\$&")}`)} -prune -o`);
      const find = `find . -name .git -prune -o ${pruned.join(" ")} -exec stat -c '${statFormat}' {} +`;
      const { printed, code } = await run(`date +%s; ${find}`);
      const { folders, locked } = parseListing(printed.toString());
      // Any other failure leaves a list with gaps, which would pass for deleted files.
      if (!folders.has("") || (code !== 0 && locked.size === 0)) {
        throw new Error(`the image's \`find\` or \`stat\` ended with exit status ${code}`);
      }
      return async (folder) => (code !== 0 && locked.has(folder) ? undefined : folders.get(folder));
    },
    async read(paths) {
      const contents = new Map<string, Buffer>();
      const mark = randomUUID();
      for (let at = 0; at < paths.length; at += maxPaths) {
        const some = paths.slice(at, at + maxPaths);
        const { printed } = await run(`for f in ${some.map((path) => shellWord(`./${path}`)).join(" ")}; do
          if [ -L "$f" ]; then printf %s "$(readlink "$f")"; else [ -f "$f" ] && head -c ${maxFileBytes} "$f"; fi
          printf %s "${mark}$?${mark}"
        done`);
        const pieces = printed.toString("latin1").split(mark);
        for (const [place, path] of some.entries()) {
          if (pieces[2 * place + 1] === "0") contents.set(path, Buffer.from(pieces[2 * place] ?? "", "latin1"));
        }
      }
      return contents;
    },
  };
}

/** Each folder's entries, and the folders that their owner may not list. */
function parseListing(text: string): { folders: Map<string, FileInfo[]>; locked: Set<string> } {
  const folders = new Map<string, FileInfo[]>();
  const locked = new Set<string>();
  const now = Number.parseInt(text, 10);
  for (const record of text.slice(text.indexOf("\n") + 1).split("//\n")) {
    const [, hex, size, inode, seconds, time = "", path] =
      /^([\da-f]+) (\d+) (\d+) (\d+) ([^|]*)\|\.\/?(.*)$/s.exec(record) ?? [];
    if (hex === undefined || path === undefined) continue;
    const mode = Number.parseInt(hex, 16);
    // Starting a command takes longer than a fine clock's tick. An old BusyBox prints only whole seconds.
    const isRecent = !/\.0*[1-9]/.test(time) && now - Number(seconds) <= coarseTickSeconds;
    const info = { path, ...fromMode(mode), size: Number(size), stamp: `${inode} ${size} ${time}`, isRecent };
    if (info.kind === "folder") folders.set(path, []);
    if (info.kind === "folder" && (mode & 0o500) !== 0o500) locked.add(path);
    if (path) folders.get(parentOf(path))?.push(info);
  }
  return { folders, locked };
}
