import { counted } from "../../workspace/text.ts";
import { readyArchive } from "../ideas/readiness.ts";
import type { Chore } from "./chore.ts";

/** Turns the top idea into a study. */
export const draft: Chore = {
  due(moment) {
    const archive = readyArchive(moment);
    if (archive?.blocked) return "the template may have been mended";
    const open = [...(archive?.ideas.values() ?? [])].filter(({ state }) => state === "open").length;
    return open > 0 ? `${counted(open, "idea")} to draft` : undefined;
  },
  run: async (context) => (await import("../ideas/draft.ts")).draftTop(context),
};
