import type { ApiName } from "../models/apis/table.ts";

/** All that the lab knows of one coding agent. */
export interface Agent {
  /** As its makers write it. */
  title: string;
  /** Its name on PATH. */
  program: string;
  /** The command that installs it. */
  install: string;
  /** The model APIs that it speaks. */
  apis: readonly ApiName[];
  /**
   * A shell command that takes the task on standard input, and never stops to ask. It finds the gateway and the model's
   * name in the variables that every subject gets. It is frozen with a study, as the variables are.
   */
  command(api: ApiName): string;
  /** They turn off telemetry and updates. A protocol's `env` wins over them. */
  variables: Readonly<Record<string, string>>;
  /** What it reads in the working folder: every file there is of the first group that has one. */
  instructionFiles: readonly (readonly string[])[];
  /** Each folder in one of these is a skill. */
  skillFolders: readonly string[];
}
