import type { Command } from "commander";

export function miningCommands(_lab: Command): void {}
