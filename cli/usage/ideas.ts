import type { Command } from "commander";

export function ideaCommands(_lab: Command): void {}
