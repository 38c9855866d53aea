import { counted } from "../../../common/text.ts";
import { readyArchive } from "../../ideas/readiness.ts";
import type { TickTask } from "../task.ts";

/** Turns the top idea into a study. */
export const draft: TickTask = {
  due(context) {
    const archive = readyArchive(context);
    if (archive?.blocked) return "the template may have been fixed";
    const open = [...(archive?.ideas.values() ?? [])].filter(({ state }) => state === "open").length;
    return open > 0 ? `${counted(open, "idea")} to draft` : undefined;
  },
  run: async (context) => (await import("../../ideas/draft.ts")).draftTop(context),
};
