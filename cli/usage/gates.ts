import type { Command } from "commander";

export function gateCommands(_lab: Command): void {}
