import type { Chore } from "./chore.ts";

export const mine: Chore = { due: () => undefined, run: async () => "" };
