import type { Chore } from "./chore.ts";

export const grow: Chore = { due: () => undefined, run: async () => "" };
