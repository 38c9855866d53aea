import { isDeepStrictEqual } from "node:util";
import { formatPatch, OMIT_HEADERS, structuredPatch } from "diff";
import { stringify } from "yaml";
import { isObject } from "../../input/json.ts";
import type { Digest, ReadContent } from "../../lab/storage/digest.ts";
import type { Manifest, ManifestEntry, Subject } from "../../protocols/protocol.ts";

/** What turns the baseline into an arm. */
export interface Change {
  /** Of the files, for `git apply` or `patch -p1`. */
  diff: Buffer;
  /** Files that a diff can't carry: binary ones, and long ones that were rewritten. `digest` is absent for a deletion. */
  whole: { path: string; digest?: Digest }[];
  /** Of all else, such as variables and the prompt, as YAML. It is for reading. */
  settings: string;
}

/** The search for a diff takes time as the square of its length. */
const maxChangedLines = 4000;

export function changeOf(before: Subject, after: Subject, read: ReadContent): Change {
  const { diff, whole } = filesChange(before.files, after.files, read);
  const [was, is] = differing(settingsOf(before), settingsOf(after)).map((side) =>
    Object.keys(side).length > 0 ? stringify(side, { lineWidth: 0 }) : "",
  );
  const settings = was === is ? "" : (hunks(was ?? "", is ?? "", Infinity) ?? "");
  const dockerfiles = filesChange(before.image?.context ?? [], after.image?.context ?? [], read).diff.toString();
  return { diff, whole, settings: settings + dockerfiles };
}

function settingsOf({ files: _, home: __, image, ...rest }: Subject): Record<string, unknown> {
  return { ...rest, image: image && { name: image.name, ...image.pinned } };
}

/** Each side without what the two share: that is no part of the change, and need not leave the lab. */
function differing(a: Record<string, unknown>, b: Record<string, unknown>): Record<string, unknown>[] {
  const pairs = [...new Set([...Object.keys(a), ...Object.keys(b)])]
    .filter((key) => !isDeepStrictEqual(a[key], b[key]))
    .map((key) => {
      const [was, is] = [a[key], b[key]];
      return { key, values: isObject(was) && isObject(is) ? differing(was, is) : [was, is] };
    });
  return [0, 1].map((side) =>
    Object.fromEntries(pairs.flatMap(({ key, values }) => (values[side] === undefined ? [] : [[key, values[side]]]))),
  );
}

function hunks(was: string, is: string, maxEditLength: number): string | undefined {
  const patch = structuredPatch("", "", was, is, undefined, undefined, { context: 3, maxEditLength });
  return patch && (patch.hunks.length > 0 ? formatPatch(patch, OMIT_HEADERS) : "");
}

function modeOf(entry: ManifestEntry): string {
  return "link" in entry ? "120000" : entry.executable ? "100755" : "100644";
}

/** As git writes a name. The bytes are in Latin-1, like the rest of the diff. */
function nameOf(side: "a" | "b", path: string): string {
  const name = Buffer.from(`${side}/${path}`).toString("latin1");
  const escaped = name.replace(/[^ -~]|["\\]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`);
  return escaped === name && !name.includes(" ") ? name : `"${escaped}"`;
}

function filesChange(before: Manifest, after: Manifest, read: ReadContent): Pick<Change, "diff" | "whole"> {
  const [olds, news] = [before, after].map((files) => new Map(files.map((entry) => [entry.path, entry])));
  const whole: Change["whole"] = [];
  // Latin-1 keeps every byte, whatever the file's encoding.
  const contentOf = (entry?: ManifestEntry): string =>
    entry ? ("link" in entry ? Buffer.from(entry.link) : read(entry.digest)).toString("latin1") : "";

  const section = (path: string, was?: ManifestEntry, is?: ManifestEntry): string => {
    if (was && is && "link" in was !== "link" in is) return section(path, was) + section(path, undefined, is);
    const [from, to] = [contentOf(was), contentOf(is)];
    const isBinary = from !== to && (from.includes("\0") || to.includes("\0"));
    const body = isBinary ? undefined : hunks(from, to, from && to ? maxChangedLines : Infinity);
    if (body === undefined) {
      whole.push({ path, ...(is && "digest" in is && { digest: is.digest }) });
      return "";
    }
    const [a, b] = [nameOf("a", path), nameOf("b", path)];
    const [oldMode, newMode] = [was && modeOf(was), is && modeOf(is)];
    const lines = [
      `diff --git ${a} ${b}`,
      !was && `new file mode ${newMode}`,
      !is && `deleted file mode ${oldMode}`,
      was && is && oldMode !== newMode && `old mode ${oldMode}\nnew mode ${newMode}`,
      body && `--- ${was ? a : "/dev/null"}\n+++ ${is ? b : "/dev/null"}`,
    ];
    return `${lines.filter(Boolean).join("\n")}\n${body}`;
  };

  const sections = [...new Set([...before, ...after].map(({ path }) => path))]
    .sort()
    .filter((path) => !isDeepStrictEqual(olds?.get(path), news?.get(path)))
    .map((path) => section(path, olds?.get(path), news?.get(path)));
  return { diff: Buffer.from(sections.join(""), "latin1"), whole };
}
