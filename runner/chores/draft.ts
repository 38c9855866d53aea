import type { Chore } from "./chore.ts";

export const draft: Chore = { due: () => undefined, run: async () => "" };
