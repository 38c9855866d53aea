import { createHash } from "node:crypto";
import type { Container } from "../sandbox.ts";
import { type Check, exec, lines, type Rig, same } from "./rig.ts";

/** Every byte value, so not UTF-8, and more than any pipe holds. */
const large = (): Buffer => Buffer.alloc(2 ** 20 + 1, Buffer.from(Array.from({ length: 257 }, (_, i) => 255 - i)));
const digest = (bytes: Uint8Array): string =>
  `${bytes.length} bytes, ${createHash("sha256").update(bytes).digest("hex")}`;

/** A line in a named pipe lasts only while some process has the pipe open, so it shows a survivor with no waiting. */
const leaveMark = (name: string): string => `mkfifo ${name}; exec 7<>${name}; echo alive >&7; `;
async function noSurvivor(container: Container, name: string): Promise<void> {
  const script = `[ -p ${name} ] || exit; exec 7<>${name}; echo gone >&7; read -r line <&7; rm ${name}; echo "$line"`;
  same("The command's other processes", await lines(container, script), ["gone"]);
}

/** Set by shells, by macOS, and by Docker. */
const unasked = ["PWD", "OLDPWD", "SHLVL", "_", "__CF_USER_TEXT_ENCODING", "HOSTNAME"];

export const commandChecks: readonly Check[] = [
  {
    name: "input and output pass byte for byte",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      const bytes = large();
      same("Large input", digest((await exec(container, "cat", { stdin: bytes })).stdout), digest(bytes));
      const few = Buffer.from("\xff\xfe\0\r\n{{x}} $& \xc3", "latin1");
      const fromFile = await exec(container, "cat >&2", { stdin: { file: rig.hostFile("input", few) } });
      same("A file's input, on standard error", [digest(fromFile.stderr), fromFile.stdout.length], [digest(few), 0]);
      same("Empty input", await lines(container, "cat; echo end"), ["end"]);
    },
  },
  {
    name: "input need not be read",
    async run(rig: Rig): Promise<void> {
      same("The output", await lines(await rig.furnished(), "echo done", { stdin: large() }), ["done"]);
    },
  },
  {
    name: "only the given variables are set",
    async run(rig: Rig): Promise<void> {
      const env = { GIVEN: "a 'b' \"c\" $d `e` é=", EMPTY: "" };
      const found = await lines(await rig.furnished(), "env", { env });
      const names = found.map((line) => line.split("=", 1)[0] ?? "").filter((name) => !unasked.includes(name));
      same("The variables", names.sort(), ["EMPTY", "GIVEN", "HOME", "LANG", "PATH", "TMPDIR"]);
      same("The value", found.includes(`GIVEN=${env.GIVEN}`), true);
    },
  },
  {
    name: "an exit status is told from a signal",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      same("A missing program", (await exec(container, "no-such-program")).ending, { stop: "exit", code: 127 });
      same("`exit 255`", (await exec(container, "exit 255")).ending, { stop: "exit", code: 255 });
      same("`kill -9 $$`", (await exec(container, "kill -9 $$")).ending, { stop: "signal", signal: "SIGKILL" });
    },
  },
  {
    name: "a command out of time is stopped, with all its processes",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      // A slow machine may need longer to get as far as `sleep`.
      for (const seconds of [0.3, 3, 30]) {
        const script = `rm -f timed; ${leaveMark("timed")}trap '' TERM; sleep 600 & echo started; wait`;
        const { ending, stdout } = await exec(container, script, { seconds });
        same("The ending", ending, { stop: "out-of-time" });
        if (stdout.length > 0) break;
      }
      await noSurvivor(container, "timed");
    },
  },
  {
    name: "the lab's own waits do not use a command's time",
    async run(rig: Rig): Promise<void> {
      const waiting = { seconds: 0.05, waitedSeconds: () => performance.now() / 1000 };
      same("The output", await lines(await rig.furnished(), "sleep 0.2 || sleep 1; echo done", waiting), ["done"]);
    },
  },
  {
    name: "a background process does not outlive its command",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      same("The output", await lines(container, `${leaveMark("held")}sleep 600 & echo done`), ["done"]);
      await noSurvivor(container, "held");
    },
  },
  {
    name: "output past the limit stops the command",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      same("Endless output", (await exec(container, "yes", { outputBytes: 100_000 })).ending, { stop: "output-limit" });
      same("One byte over", (await exec(container, "echo 1234", { outputBytes: 4 })).ending, { stop: "output-limit" });
      same("At the limit", await lines(container, "echo 123; echo not counted >&2", { outputBytes: 4 }), ["123"]);
    },
  },
  {
    name: "a command can be aborted",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      const abort = new AbortController();
      const script = `${leaveMark("aborted")}sleep 600 & echo started; wait`;
      const { ending } = await exec(container, script, { signal: abort.signal, stdout: () => abort.abort() });
      same("The ending", ending, { stop: "aborted" });
      await noSurvivor(container, "aborted");
      same("Aborted beforehand", (await exec(container, "true", { signal: abort.signal })).ending, { stop: "aborted" });
    },
  },
];
