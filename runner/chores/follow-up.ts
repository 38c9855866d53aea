import type { Chore } from "./chore.ts";

export const followUp: Chore = { due: () => undefined, run: async () => "" };
