import { spawn } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { InputError } from "../common/errors.ts";
import { suggest } from "../input/validate.ts";
import { isWithin } from "../lab/lab.ts";
import { replaceFile } from "../lab/storage/store.ts";
import { isWithheld } from "../secrets/marks.ts";
import { Masker } from "../secrets/masker.ts";
import { differing, factIn } from "./facts.ts";
import { type Fixture, readFixture, variableName } from "./fixture.ts";
import { surveyLimits, type Watch } from "./production/survey.ts";
import { readWiring } from "./production/wiring.ts";
import { latestRelease } from "./releases.ts";

interface Request {
  release: string;
  /** Where the releases are kept. */
  folder: string;
  /** To watch beside what the last release did. */
  add: Watch;
  drop: readonly string[];
}

export interface Capture {
  file: string;
  fixture: Fixture;
  /** False where the release was there already. */
  written: boolean;
  /** The release that `changes` start from. */
  since?: string;
  changes: { fact: string; before: string | null; after: string | null }[];
}

function hostShell(script: string): Promise<Buffer> {
  return new Promise((done, fail) => {
    const child = spawn("/bin/sh", ["-s"], { stdio: ["pipe", "pipe", "ignore"], timeout: surveyLimits.seconds * 1000 });
    const chunks: Buffer[] = [];
    let bytes = 0;
    child.stdout.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > surveyLimits.outputBytes) child.stdout.destroy();
    });
    // A daemon that a probe woke holds the pipe open. It is production's, so it is left running.
    child.on("exit", () => setTimeout(() => child.stdout.destroy(), 2000).unref());
    child.on("error", fail).on("close", () => done(Buffer.concat(chunks)));
    child.stdin.on("error", () => {}).end(script);
  });
}

/** A path as a fixture names it. */
function nameOf(typed: string): string {
  const path = typed.startsWith("~/") ? join(homedir(), typed.slice(2)) : resolve(typed);
  const inHome = isWithin(path, homedir()) && `~/${relative(homedir(), path)}`;
  if (typed.startsWith("~/") && inHome) return inHome;
  return isWithin(path, process.cwd()) ? relative(".", path) : inHome || path;
}

function usage(message: string, hint: string): InputError {
  return new InputError({ code: "usage", message, hint });
}

function check({ release, add }: Request): void {
  if (!/^[A-Za-z\d][\w.+@-]{0,99}$/.test(release)) {
    throw usage(`"${release}" can't name a release.`, "Use letters, digits, dots and dashes, as in v2.3.");
  }
  for (const name of add.env.filter((name) => !variableName.test(name))) {
    throw usage(
      `--env takes a variable's name, and "${name.replace(/=.*/s, "=…")}" is not one.`,
      "The value is read from this shell.",
    );
  }
  for (const typed of add.files.filter((typed) => ["", "~/"].includes(nameOf(typed)))) {
    throw usage(`"${typed}" is the whole project or home folder.`, "Name the files or folders that hold settings.");
  }
  for (const [name, command] of Object.entries(add.probes)) {
    if (new Masker().text(command) === command) continue;
    throw usage(
      `The probe "${name}" seems to hold a secret, and its command would be stored.`,
      `Pass the secret as a variable, in single quotes: --probe '${name}=… $TOKEN'.`,
    );
  }
}

function watchOf(last: Watch | undefined, { add, drop }: Request): Watch {
  const preset = add.preset ?? last?.preset;
  const files = [...new Set([...(last?.files ?? []), ...add.files.map(nameOf)])].sort();
  const env = [...new Set([...(last?.env ?? []), ...add.env])].sort();
  const probes = { ...last?.probes, ...add.probes };
  const watched = [...(preset ? [preset] : []), ...files, ...env, ...Object.keys(probes)];
  const dropped = drop.map((name) => (watched.includes(name) ? name : nameOf(name)));
  for (const name of dropped.filter((name) => !watched.includes(name))) {
    throw usage(`"${name}" is not watched, so it can't be dropped.`, suggest(name, watched));
  }
  const stays = (name: string): boolean => !dropped.includes(name);
  if (!watched.some(stays)) {
    throw usage("There is nothing to capture.", "Say what to watch with --preset, --file, --env or --probe.");
  }
  return {
    ...(preset && stays(preset) && { preset }),
    files: files.filter(stays),
    env: env.filter(stays),
    probes: Object.fromEntries(Object.entries(probes).filter(([name]) => stays(name))),
  };
}

/** Records the wiring of the project in the working folder. A release that exists is compared, and never replaced. */
export async function capture(request: Request): Promise<Capture> {
  check(request);
  const file = join(request.folder, `${request.release}.json`);
  const existing = existsSync(file) ? readFixture(file) : undefined;
  const last = existing ?? latestRelease(request.folder);
  const watch = watchOf(last?.watch, request);
  const format = existing?.format ?? (watch.preset ? 3 : 2);
  const { facts, env, files, problems, stuck } = await readWiring(watch, {
    shell: hostShell,
    format,
    env: process.env,
  });
  if (stuck) {
    const message = `Reading ${stuck} did not end within ${surveyLimits.seconds} s and ${surveyLimits.outputBytes / 2 ** 20} MB.`;
    throw new InputError({
      code: "probe-failed",
      message,
      hint: "Watch something smaller, or a command that ends by itself.",
    });
  }
  if (problems[0]) throw problems[0];
  // A file that has gone since the last release is a change. One that was never there is a mistake.
  for (const path of request.add.files.map(nameOf)) {
    if (facts[`files.${path}`] !== null || last?.watch.files.includes(path)) continue;
    const hint = "Run this in the folder where the agent runs; paths are relative to it.";
    throw new InputError({
      code: "unreadable-file",
      at: { file: path },
      message: "There is no such file, or it is an empty folder.",
      hint,
    });
  }

  // Releases are ordered by this time, and two machines' clocks need not agree.
  const captured = new Date(Math.max(Date.now(), last ? Date.parse(last.captured) + 1 : 0)).toISOString();
  const fixture: Fixture = {
    format,
    release: request.release,
    captured,
    watch,
    facts,
    env,
    files,
  };
  if (!existing) {
    mkdirSync(request.folder, { recursive: true });
    await replaceFile(file, `${JSON.stringify(fixture, null, 2)}\n`);
  }
  const before = last?.facts ?? facts;
  const changes = differing(before, facts)
    .map((fact) => ({ fact, before: factIn(before, fact), after: factIn(facts, fact) }))
    // An old fixture has values that are no longer stored, and must not be printed again.
    .filter(({ before, after }) => !(last?.format === 1 && format > 1 && before !== null && isWithheld(after)));
  return { file, fixture, written: !existing, since: last?.release, changes };
}
