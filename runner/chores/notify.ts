import type { Chore } from "./chore.ts";

export const notify: Chore = { due: () => undefined, run: async () => "" };
