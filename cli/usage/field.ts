import type { Command } from "commander";

export function fieldCommands(_lab: Command): void {}
