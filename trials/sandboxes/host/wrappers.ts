import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ifPossible } from "../../../common/errors.ts";
import { shellWord } from "../../../common/text.ts";
import { firstLine, list } from "./path.ts";

interface HomeBound {
  names: string[];
  variable: string;
  value: string;
  parts: string[];
}

/** Programs that look for their own files under `$HOME`, which in a trial is empty. */
export function homeBound(folder: string, home: string | undefined): HomeBound | undefined {
  const identity = (name: string): number | undefined => ifPossible(() => statSync(join(folder, name)))?.ino;
  const rustup = identity("rustup");
  const rustupHome = process.env.RUSTUP_HOME ?? (home && join(home, ".rustup"));
  if (rustup !== undefined && rustupHome && existsSync(rustupHome)) {
    const names = list(folder).filter((name) => identity(name) === rustup);
    return { names, variable: "RUSTUP_HOME", value: rustupHome, parts: [rustupHome] };
  }
  if (home && folder === join(home, ".local/bin")) {
    const names = list(folder).filter((name) => /^#!.*python/.test(firstLine(join(folder, name))));
    if (names.length > 0) return { names, variable: "PYTHONUSERBASE", value: dirname(folder), parts: [] };
  }
  return undefined;
}

export function writeWrappers(into: string, folder: string, { names, variable, value }: HomeBound): void {
  mkdirSync(into, { recursive: true });
  for (const name of names) {
    const script = `[ -n "$${variable}" ] || export ${variable}=${shellWord(value)}\nexec ${shellWord(join(folder, name))} "$@"`;
    writeFileSync(join(into, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }
}

/**
 * Writes down the Python that pyenv would choose in the lab, and gives the file. pyenv finds it by looking upwards,
 * so a trial's own `.python-version` still wins.
 */
export function keepPythonVersion(lab: string, into: string): string | undefined {
  const name = ".python-version";
  const nearest = (folder: string): string | undefined =>
    ifPossible(() => readFileSync(join(folder, name), "utf8")) ??
    (folder === "/" ? undefined : nearest(dirname(folder)));
  const version = process.env.PYENV_VERSION?.replaceAll(":", "\n") || nearest(lab);
  if (version === undefined) return undefined;
  writeFileSync(join(into, name), `${version}\n`);
  return join(into, name);
}
