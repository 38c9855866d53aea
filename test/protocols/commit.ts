import { execFileSync } from "node:child_process";

/** Commits all that is in a folder, and gives the commit's id. */
export function commit(folder) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1" };
  const git = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a";
  return execFileSync("sh", ["-c", `${git} && git rev-parse HEAD`], { cwd: folder, env, stdio: "pipe" })
    .toString()
    .trim();
}
