import { randomBytes } from "node:crypto";
import type { AgentName } from "../../agents/agents.ts";
import type { Watched } from "../../agents/parity/preset.ts";
import { shellWord } from "../../common/text.ts";

/** What to read. A path is relative to the project, or starts with `~/` or `/`. */
export interface Watch {
  preset?: AgentName;
  files: string[];
  env: string[];
  probes: Record<string, string>;
}

/** What the script found, secrets and all. It is never stored. */
export interface Survey {
  /** Each folder's paths as programs may spell them. */
  project: string[];
  home: string[];
  env: Map<string, string>;
  files: Map<string, { content: Buffer; executable: boolean }>;
  unreadable: string[];
  probes: Map<string, { output: string; status: number }>;
  /** What the script was at, if it did not reach its end. */
  stuck?: string;
}

/** Feeds a script to `sh` in the project's folder, and gives what it printed. */
export type Shell = (script: string) => Promise<Buffer>;

export const surveyLimits = { seconds: 120, outputBytes: 256 * 2 ** 20 };

/** Beside the shell itself it needs only `cat`. Links are followed, as skills often are links, but not for ever. */
const functions = `
lab_say() { printf '%s' "$lab_mark$1$lab_mark$2$lab_mark$3"; }
lab_read() {
  if [ -f "$2" ] && [ -r "$2" ]; then
    if [ -x "$2" ]; then lab_say program "$1"; else lab_say file "$1"; fi
    cat < "$2" || lab_say unreadable "$1"
  elif [ -d "$2" ] && [ -r "$2" ] && [ "$3" -lt 8 ]; then
    for lab_entry in "$2"/* "$2"/.[!.]* "$2"/..?*; do
      lab_name=\${lab_entry##*/}
      case $lab_name in .git | .venv | node_modules | __pycache__ | .DS_Store) continue ;; esac
      lab_read "$1/$lab_name" "$lab_entry" $(($3 + 1))
    done
  elif [ -f "$2" ] || [ -d "$2" ]; then lab_say unreadable "$1"
  fi
}
lab_say project "" "$PWD"; lab_say project ""; printf '%s' "$(pwd -P)"
lab_say home "" "$HOME"; lab_say home ""; printf '%s' "$(cd "$HOME" 2>/dev/null && pwd -P)"`;

/** A line of the script that reads a file or folder. `place` is in the shell's words. */
function reading(path: string, place?: string): string {
  const usual = path.startsWith("~/")
    ? `"$HOME"${shellWord(path.slice(1))}`
    : shellWord(path.startsWith("/") ? path : `./${path}`);
  return `lab_read ${shellWord(path)} ${place ?? usual} 0`;
}

function presetLines({ prepare = [], files, above = [] }: Watched): string[] {
  const upwards = `lab_up=$(pwd -P); lab_way=
  while [ -n "$lab_up" ] && [ "$lab_up" != / ]; do
    lab_up=\${lab_up%/*}; lab_way=../$lab_way
    for lab_file in ${above.map(shellWord).join(" ")}; do lab_read "$lab_way$lab_file" "$lab_up/$lab_file" 0; done
  done`;
  return [...prepare, ...files.map((file) => (typeof file === "string" ? reading(file) : reading(...file))), upwards];
}

/** Reads everything with one script, since each command in a remote container can take seconds. */
export async function survey(watch: Watch, preset: Watched | undefined, shell: Shell): Promise<Survey> {
  const mark = randomBytes(16).toString("hex");
  const script = [
    `lab_mark=${mark}`,
    functions,
    ...watch.env.map((name) => `[ -z "\${${name}+set}" ] || lab_say env ${name} "$${name}"`),
    ...watch.files.map((path) => reading(path)),
    ...(preset ? presetLines(preset) : []),
    ...Object.entries(watch.probes).map(
      ([name, command]) =>
        `lab_say probe ${shellWord(name)}; sh -c ${shellWord(command)} < /dev/null 2>&1; lab_say status ${shellWord(name)} $?`,
    ),
    "lab_say end\n",
  ];
  const fields = (await shell(script.join("\n"))).toString("latin1").split(mark);
  const found: Survey = { project: [], home: [], env: new Map(), files: new Map(), unreadable: [], probes: new Map() };
  let output = "";
  found.stuck = "the shell's start";
  for (let at = 1; at + 2 < fields.length; at += 3) {
    const kind = fields[at];
    const name = Buffer.from(fields[at + 1] ?? "", "latin1").toString();
    const content = Buffer.from(fields[at + 2] ?? "", "latin1");
    found.stuck = kind === "end" ? undefined : `the ${kind === "probe" ? "probe" : "file"} "${name}"`;
    if (kind === "project" || kind === "home") found[kind].push(content.toString());
    else if (kind === "env") found.env.set(name, content.toString());
    else if (kind === "file" || kind === "program") found.files.set(name, { content, executable: kind === "program" });
    else if (kind === "unreadable") found.unreadable.push(name);
    else if (kind === "probe") output = content.toString();
    else if (kind === "status") found.probes.set(name, { output, status: Number.parseInt(content.toString(), 10) });
  }
  return found;
}
