import type { Chore } from "./chore.ts";

export const handOff: Chore = { due: () => undefined, run: async () => "" };
