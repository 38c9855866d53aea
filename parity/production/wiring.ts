import { agents } from "../../agents/agents.ts";
import type { ParityPreset } from "../../agents/parity/preset.ts";
import { InputError } from "../../common/errors.ts";
import { marks } from "../../secrets/marks.ts";
import { Masker } from "../../secrets/masker.ts";
import type { Facts } from "../facts.ts";
import { type Cleaner, readFile, summary } from "./file.ts";
import { type Shell, type Survey, survey, type Watch } from "./survey.ts";
import { VariableFilter } from "./variables.ts";

/** A file that can be copied into a trial. Lines, so that a fixture diffs well. */
export interface KeptText {
  executable?: boolean;
  lines: string[];
}

interface Wiring {
  facts: Facts;
  env: Record<string, string>;
  files: Record<string, KeptText>;
  /** What could not be read. It is among the facts too. */
  problems: InputError[];
  stuck?: string;
}

interface Setting {
  shell: Shell;
  /** The fixture's. */
  format: number;
  /** The variables that the shell was given. Its secrets are masked wherever they turn up. */
  env: Readonly<Record<string, string | undefined>>;
  /** Variables to read for the preset beside its own. */
  variables?: readonly string[];
  /** More text that differs from one machine to the next, each with its mark. */
  aliases?: readonly (readonly [string, string])[];
}

function portable(
  found: Survey,
  home: ParityPreset["homeFolder"],
  more: Setting["aliases"] = [],
): (text: string) => string {
  const config = home && found.env.get(home.variable);
  const places = [
    ...(config?.startsWith("/") ? [[config, `${marks.home}/${home?.path}`] as const] : []),
    ...found.home.map((path) => [path, marks.home] as const),
    ...found.project.map((path) => [path, marks.project] as const),
    ...more,
  ];
  const markOf = new Map(places.map(([path, mark]) => [path.replace(/\/+$/, ""), mark]));
  markOf.delete("");
  if (markOf.size === 0) return (text) => text;
  const paths = [...markOf.keys()].sort((a, b) => b.length - a.length).map((path) => path.replace(/[^\w/]/g, "\\$&"));
  // Whole paths only: /app is not in /application, /srv/app or https://app.
  const pattern = new RegExp(`(?<![\\w.~*})-]|:/)(?:${paths.join("|")})(?![\\w-]|\\.\\w)`, "g");
  return (text) => text.replace(pattern, (path) => markOf.get(path) ?? path);
}

/** Reads the facts, in production and in a trial alike. Nothing that it returns holds a secret. */
export async function readWiring(watch: Watch, setting: Setting): Promise<Wiring> {
  const agent = watch.preset && agents[watch.preset];
  const preset = agent?.parity;
  const presetNames = preset ? [...preset.variables, ...(setting.variables ?? [])] : [];
  const unstored = preset ? ["LAB_MODEL", ...(preset.homeFolder ? [preset.homeFolder.variable] : [])] : [];
  // With the agent's variables, so that asking for its version sends no telemetry.
  const quiet = Object.entries(agent?.variables ?? {}).map(([name, value]) => `${name}=${value} `);
  const version = agent && {
    [`${agent.program}-version`]: `{ ${quiet.join("")}${agent.version}; } 2>/dev/null || echo 'not installed'`,
  };
  const everything = {
    files: watch.files,
    env: [...new Set([...watch.env, ...presetNames, ...unstored])],
    probes: { ...version, ...watch.probes },
  };
  const found = await survey(everything, preset?.watched(setting.format), setting.shell);
  const masker = new Masker();
  for (const [name, value] of Object.entries(setting.env)) masker.value(name, value ?? "");
  const variables = new VariableFilter(setting.format === 1 ? "all" : watch.env);
  for (const probe of found.probes.values()) probe.output = variables.output(probe.output, setting.env);
  const cleaner = { masker, variables, moved: portable(found, preset?.homeFolder, setting.aliases) };
  const read = (): Wiring => describe(watch, presetNames, found, cleaner);
  // Twice, since a secret that is recognised in one place may have no name in an earlier one.
  read();
  return read();
}

function describe(watch: Watch, presetNames: readonly string[], found: Survey, cleaner: Cleaner): Wiring {
  const { masker, variables, moved } = cleaner;
  const wiring: Wiring = { facts: {}, env: {}, files: {}, problems: [], stuck: found.stuck };
  const { facts } = wiring;
  const preset = watch.preset && agents[watch.preset].parity;
  const problem = (fact: string, error: InputError): void => {
    facts[fact] = `unreadable: ${masker.text(error.message)}`;
    wiring.problems.push(new InputError({ ...error.problem, message: masker.text(error.message) }));
  };

  for (const name of [...watch.env, ...presetNames]) {
    const value = found.env.get(name);
    if (value !== undefined) wiring.env[name] = variables.value(name, masker.value(name, moved(value)));
  }
  for (const name of watch.env) facts[`env.${name}`] = wiring.env[name] ?? null;

  for (const [name, { output, status }] of found.probes) {
    const text = masker.value(name, moved(output.replace(/\r\n/g, "\n").trim()));
    const withheld = [marks.secret, marks.unnamed].flatMap((mark) => (text.includes(mark) ? `, with ${mark}` : []));
    const shown = text.length > 2000 ? summary(text) + withheld.join("") : text;
    facts[`probes.${name}`] = status === 0 ? shown : `failed with status ${status}${shown && `: ${shown}`}`;
    if (status === 0) continue;
    const message = `The probe "${name}" ${facts[`probes.${name}`]}`;
    const hint = "Fix the command. If its failure is the fact to record, end it with `|| echo down`.";
    wiring.problems.push(new InputError({ code: "probe-failed", message, hint }));
  }

  const parsed = new Map<string, unknown>();
  for (const path of watch.files) {
    if (![...found.files.keys()].some((file) => file.startsWith(`${path}/`))) facts[`files.${path}`] = null;
  }
  for (const [path, file] of found.files) {
    const named = watch.files.includes(path);
    const forPreset = preset?.isSettings(path) === true;
    try {
      const read = readFile(
        { path, ...file, strict: named || forPreset, keep: forPreset ? preset?.keep : undefined },
        cleaner,
      );
      if (named || !forPreset) Object.assign(facts, read.facts);
      if (read.value !== undefined) parsed.set(path, read.value);
      if (read.text === undefined) continue;
      wiring.files[path] = { ...(file.executable && { executable: true }), lines: read.text.split("\n") };
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      problem(`files.${path}`, error);
    }
  }
  for (const file of found.unreadable) {
    const message = "This may not be read by this user, or lies more than eight folders deep.";
    problem(
      `files.${file}`,
      new InputError({ code: "unreadable-file", at: { file }, message, hint: "Check its permissions." }),
    );
  }

  const values = Object.fromEntries(presetNames.map((name) => [name, wiring.env[name] ?? null]));
  Object.assign(facts, preset?.facts(parsed, values, found.env.get("LAB_MODEL")));
  return { ...wiring, facts: sorted(facts), env: sorted(wiring.env), files: sorted(wiring.files) };
}

function sorted<T>(record: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(record).sort(([a], [b]) => (a < b ? -1 : 1)));
}
