import type { Chore } from "./chore.ts";

export const field: Chore = { due: () => undefined, run: async () => "" };
