import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { folderWith, numbers, study, subjects, timed } from "./common.mjs";

/** `xargs` over a command that prints "ok". It records nothing, and all its trials share their folders. */
export function xargs(command) {
  const cwd = folderWith({ "subject.sh": subjects.same });
  return (trials) => {
    const result = timed(["xargs", "-P2", "-n1", ...command], { cwd, input: numbers(trials).join("\n") });
    if (result.stdout !== "ok\n".repeat(trials)) throw new Error("a trial failed under xargs");
    return result;
  };
}

/** The command line of a real trial: a stand-in for `bwrap` notes its flags, and copies the folders that they name. */
export function labsBubblewrap() {
  const kept = folderWith({});
  const bwrap = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
  const shim = `
    cat <&4 >${kept}/$$
    work=$(tr '\\0' '\\n' <${kept}/$$ | grep -m1 '/work$')
    if [ -f "$work/subject.sh" ] && mkdir ${kept}/once 2>/dev/null; then
      cp ${kept}/$$ ${kept}/flags
      cp -a "\${work%/*/*}" ${kept}/folders 2>/dev/null
    fi
    exec ${bwrap} "$@" 4<${kept}/$$`;
  study(10, { shim });
  const flags = readFileSync(`${kept}/flags`, "utf8").split("\0").slice(0, -1);
  const moved = flags.map((flag) => flag.replace(/^.*\/lab-trials-[^/]+/, `${kept}/folders`));
  return [bwrap, ...moved, "/bin/sh", "-c", "sh subject.sh"];
}
