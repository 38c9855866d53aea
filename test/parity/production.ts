import { chmodSync } from "node:fs";
import { join } from "node:path";
import { lab, scratch } from "../lab.ts";

/** A production machine: a home folder with the project in `app/`, and a stand-in for `claude` in `bin/`. */
export function production(files = {}) {
  const home = scratch({ "app/README.md": "", "bin/claude": "#!/bin/sh\nexit 1\n", ...files });
  chmodSync(join(home, "bin/claude"), 0o755);
  const project = join(home, "app");
  const inherited = Object.keys(process.env).filter((name) =>
    /^(ANTHROPIC|CLAUDE|MAX_THINKING|ENABLE_TOOL)/.test(name),
  );
  const own = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    HOME: home,
    PATH: `${home}/bin:/usr/bin:/bin`,
  };
  return {
    home,
    project,
    fixture: (release) => join(project, "parity", `${release}.json`),
    capture: (args, env = {}) => lab(project, ["parity", "capture", ...args], { ...own, ...env }),
  };
}

/** Lets git commit, whatever this machine's settings. */
export const gitVariables = {
  GIT_CONFIG_GLOBAL: "/dev/null",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.org",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.org",
};
