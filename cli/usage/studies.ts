import type { Command } from "commander";

export function studiesCommands(_lab: Command): void {}
