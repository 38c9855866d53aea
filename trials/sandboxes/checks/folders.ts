import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Check, lines, type Rig, same } from "./rig.ts";

export const folderChecks: readonly Check[] = [
  {
    name: "files keep their names, executable bits and links",
    async run(rig: Rig): Promise<void> {
      const script =
        "cat a\\ folder/*here.txt link; readlink link; ./tool.sh; [ -x empty ] || [ -s empty ] || ls empty; " +
        'cat "$HOME/.config/settings"';
      const expected = ["spaced", "spaced", "a folder/it's $here.txt", "ran", "empty", "at home"];
      same("The files", await lines(await rig.furnished(), script), expected);
    },
  },
  {
    name: "a container's commands share its folders, and another's start empty",
    async run(rig: Rig): Promise<void> {
      const first = await rig.furnished();
      await lines(first, 'echo 1 > left; echo 2 > "$HOME/left"; echo 3 > "$TMPDIR/left"');
      same("What was left", await lines(first, 'cat left "$HOME/left" "$TMPDIR/left"'), ["1", "2", "3"]);
      const script = 'ls -A; ls -A "$HOME"; [ ! -e "$TMPDIR/left" ]';
      same("A new container's folders", await lines(await rig.serving(), script), []);
    },
  },
  {
    name: "mounts can be read",
    async run(rig: Rig): Promise<void> {
      const found = await lines(await rig.furnished(), "cat 'mounts/a folder/data' mounts/file");
      same("The mounts", found, ["mounted folder", "mounted file"]);
    },
  },
  {
    name: "mounts can't be changed",
    contained: true,
    async run(rig: Rig): Promise<void> {
      await lines(await rig.furnished(), "(echo x > 'mounts/a folder/new'); (echo x > mounts/file); true");
      same("The mounted folder", readdirSync(join(rig.folder, "mounted")), ["data"]);
      same("The mounted file", readFileSync(join(rig.folder, "single"), "utf8"), "mounted file\n");
    },
  },
  {
    name: "added files replace links, folders and unreadable files",
    async run(rig: Rig): Promise<void> {
      const container = await rig.furnished();
      await lines(
        container,
        "set -e; mkdir over; cd over; mkdir aside; echo kept > aside/target; echo old > file-for-folder; " +
          "ln -s aside/target link; ln -s aside linked; ln aside/target hard; mkdir -p folder/deep locked; " +
          "echo old > unreadable; chmod 0 unreadable folder/deep folder locked",
      );
      const paths = ["link", "linked/target", "hard", "folder", "file-for-folder/file", "locked/file", "unreadable"];
      await container.add(paths.map((path) => rig.file(`over/${path}`, `${path}\n`)));
      const found = await lines(container, `cd over; cat ${paths.join(" ")} aside/target`);
      same("The added files, then the links' target", found, [...paths, "kept"]);
    },
  },
  {
    name: "the host's files are out of sight",
    contained: true,
    async run(rig: Rig): Promise<void> {
      const env = { MARKER: rig.hostFile("marker", "host\n"), LAB_PROCESS: `/proc/${process.pid}/cmdline` };
      const script = 'cat "$MARKER" 2>/dev/null; grep -ls "[n]ode" "$LAB_PROCESS"; true';
      same("What was seen of the host", await lines(await rig.furnished(), script, { env }), []);
    },
  },
];
