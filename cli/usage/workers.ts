import type { Command } from "commander";

export function workerCommands(_lab: Command): void {}
