import type { ApiName } from "../models/apis/table.ts";
import type { ParityPreset } from "./parity/preset.ts";

/** All that the lab knows of one coding agent. */
export interface Agent {
  /** As its makers write it. */
  title: string;
  /** Its name on PATH. */
  program: string;
  /** The command that installs it. */
  install: string;
  /** A shell command that prints its version. */
  version: string;
  /** The model APIs that it speaks. */
  apis: readonly ApiName[];
  /**
   * A shell command that takes the task on standard input, and never stops to ask. It finds the gateway and the model's
   * name in the variables that every subject gets. It is frozen with a study, as the variables are.
   */
  command(api: ApiName): string;
  /** They turn off telemetry and updates. A protocol's `env` wins over them. */
  variables: Readonly<Record<string, string>>;
  /** Variables that `command` sets or outranks, so that no arm can change them. */
  overriddenVariables?: readonly string[];
  /** Variables that name its models. The gateway gives them to any subject with a model that it can call. */
  modelVariables?(main: string, byRole: Readonly<Record<string, string>>): Record<string, string>;
  /** What it reads in the working folder: every file there is of the first group that has one. */
  instructionFiles: readonly (readonly string[])[];
  /** Whether `@path` in an instruction file brings in that file. */
  imports?: true;
  /** Each folder in one of these is a skill. */
  skillFolders: readonly string[];
  /** Its settings files in the working folder, by path. */
  settings: Readonly<Record<string, SettingsFile>>;
  parity: ParityPreset;
}

/** The keys of a JSON or TOML file that the lab must know. `model` and `overridden` may be dotted paths. */
export interface SettingsFile {
  model?: string;
  /** Others that `command` outranks. */
  overridden?: readonly string[];
  hooks?: string;
  /** The MCP servers, by name. */
  servers?: string;
  /** Those that only turn on a server which is set elsewhere. */
  enabling?: readonly string[];
}
