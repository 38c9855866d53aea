import type { Command } from "commander";

export function resultsCommands(_lab: Command): void {}
