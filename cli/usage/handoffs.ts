import type { Command } from "commander";

export function handoffCommands(_lab: Command): void {}
