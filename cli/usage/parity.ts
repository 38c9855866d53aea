import type { Command } from "commander";

export function parityCommands(_lab: Command): void {}
