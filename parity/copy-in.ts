import { agents } from "../agents/agents.ts";
import { InputError } from "../common/errors.ts";
import { isTree } from "../input/json.ts";
import { isWithheld, marks } from "../secrets/marks.ts";
import type { SandboxKind } from "../trials/sandboxes/sandbox.ts";
import type { Fixture } from "./fixture.ts";
import { formatOf } from "./production/formats.ts";

interface Kept {
  path: string;
  content: Buffer;
  executable: boolean;
}

const contained = { project: "/trial/work", home: "/trial/home" };
/** A plain process has new folders for each trial, so they are named from the working folder. */
export const uncontained = { project: "../work", home: "../home" };

function isMasked(value: unknown): boolean {
  if (Array.isArray(value)) return value.some(isMasked);
  return typeof value === "string" && isWithheld(value);
}

/** A list of arguments goes as a whole, since it would mean something else with one missing. `write` closes the gaps. */
function withoutMasked(value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => (isMasked(item) ? undefined : withoutMasked(item)));
  if (!isTree(value)) return value;
  const entries = Object.entries(value).filter(([key, item]) => !isMasked(key) && !isMasked(item));
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutMasked(item)]));
}

function unmasked(path: string, text: string): string {
  const format = formatOf(path);
  if (!isMasked(text)) return text;
  const unmarked = (marked: string): string => marked.replaceAll(marks.secret, "").replaceAll(marks.unnamed, "");
  try {
    if (format) return unmarked(format.write(withoutMasked(format.read(path, text)), text));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
  return unmarked(text);
}

/** Whether a fixture's path is inside the project or the home folder, the only places that a trial is given. */
export function canCopyIn(path: string): boolean {
  return path.split("/").every((part) => part !== "" && part !== "." && part !== "..");
}

/** What makes a trial match production. Secrets and unnamed variables are left out, so the check asks for them. */
export function copiedIn(
  parity: Fixture,
  kind: SandboxKind = "bubblewrap",
): { files: Kept[]; home: Kept[]; env: Record<string, string> } {
  const { project, home } = kind === "process" ? uncontained : contained;
  const placed = (text: string): string => text.replaceAll(marks.project, project).replaceAll(marks.home, home);
  const kept = Object.entries(parity.files)
    .filter(([path]) => canCopyIn(path))
    .map(([path, { lines, executable = false }]) => {
      return { path, content: Buffer.from(placed(unmasked(path, lines.join("\n")))), executable };
    });
  // The sandbox's own: production's would point at folders that a trial does not have.
  const moved = Object.values(agents).flatMap((agent) => agent.parity.homeFolder?.variable ?? []);
  const own = ["PATH", "HOME", "TMPDIR", "PWD", ...moved];
  const env = Object.entries(parity.env).filter(([name, value]) => !own.includes(name) && !isMasked(value));
  return {
    files: kept.filter(({ path }) => !path.startsWith("~/")),
    home: kept.filter(({ path }) => path.startsWith("~/")).map((file) => ({ ...file, path: file.path.slice(2) })),
    env: Object.fromEntries(env.map(([name, value]) => [name, placed(value)])),
  };
}
