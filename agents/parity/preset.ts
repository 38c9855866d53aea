import type { Tree } from "../../input/json.ts";

type Values = Record<string, string | null>;

/** What `lab parity capture --preset` watches. A path is relative to the project, or starts with `~/` or `/`. */
export interface ParityPreset {
  /** Its own facts are named `PREFIX.…`. */
  prefix: string;
  /** Variables that choose a model or change what it is sent. How one signs in is not among them. */
  variables: readonly string[];
  /** The one among them that chooses the model. */
  modelVariable?: string;
  /** A variable that moves the user's settings, and the folder that it stands for. */
  homeFolder?: { variable: string; path: string };
  /** A fixture of an older format is compared only on what was watched then. */
  watched(format: number): Watched;
  /** Whether a file counts through `facts`, where only what takes effect is compared. Any other is compared whole. */
  isSettings(path: string): boolean;
  /** The part of a settings file that is kept. Default: all of it. */
  keep?(path: string, value: unknown): unknown;
  /** What takes effect, given the parsed files and the variables. `chosen` is the model that the lab gives the agent. */
  facts(files: ReadonlyMap<string, unknown>, variables: Values, chosen: string | undefined): Values;
}

export interface Watched {
  /** Lines of shell that set the variables which `files` use. */
  prepare?: string[];
  /** Files and folders. One that a machine may keep elsewhere comes with its place, in the shell's words. */
  files: (string | [path: string, place: string])[];
  /** Names that are also read in every folder above the project. */
  above?: string[];
}

export function valueAt(value: unknown, keys: readonly string[]): unknown {
  return keys.reduce((node, key) => (node as Tree | null | undefined)?.[key], value);
}

interface Plain {
  prefix: string;
  variables: string[];
  modelVariable?: string;
  /** The user's own settings: a folder in the home folder, where the shell finds it, and what is read in it. */
  home?: { path: string; place: string; variable?: string; names: string[] };
  files: string[];
  above: string[];
  /** The files and the keys that can name the model, from the strongest to the weakest. */
  model: [file: string, ...keys: string[]][];
}

/** A preset whose files are compared as they are, key by key. Only the model is worked out from them. */
export function plainPreset({ prefix, variables, modelVariable, home, files, above, model }: Plain): ParityPreset {
  const inHome =
    home?.names.map((name): [string, string] => [`~/${home.path}/${name}`, `"${home.place}"/${name}`]) ?? [];
  return {
    prefix,
    variables,
    modelVariable,
    homeFolder: home?.variable ? { variable: home.variable, path: home.path } : undefined,
    watched: () => ({ files: [...inHome, ...files, ...above], above }),
    isSettings: () => false,
    facts(parsed, values, chosen) {
      const { [modelVariable ?? ""]: named, ...others } = values;
      const set = model.map(([file, ...keys]) => valueAt(parsed.get(file), keys)).find((name) => name !== undefined);
      // Some agents put the provider before the name, and the lab's provider is its gateway.
      const name = chosen ?? (named || (typeof set === "string" ? set : undefined));
      return Object.fromEntries([
        [`${prefix}.model`, name?.replace(/^.*\//, "") ?? null],
        ...Object.entries(others).map(([variable, value]) => [`${prefix}.env.${variable}`, value]),
      ]);
    },
  };
}
