import { Archive } from "../../../archive/ideas/archive.ts";
import { counted } from "../../../common/text.ts";
import { countFailures } from "../../../mining/failures/failures.ts";
import { readyArchive } from "../../ideas/readiness.ts";
import type { TickContext, TickTask } from "../task.ts";

/** Only a new failure or a new setting can make a mode a candidate. */
function readSurvey({ lab, settings }: TickContext): string | undefined {
  const failures = countFailures(lab);
  return failures > 0 ? `survey:${failures}:${JSON.stringify(settings.mining ?? {})}` : undefined;
}

/** Asks the drafter for ideas on the failure modes that have none. */
export const grow: TickTask = {
  due(context) {
    const archive = readyArchive(context);
    const survey = archive && readSurvey(context);
    return survey && !archive.grown.has(survey) ? "there are failures that no idea may answer yet" : undefined;
  },

  async run(context) {
    const [{ withDrafter }, { growIdeas, modesToGrow }] = await Promise.all([
      import("../../ideas/drafter.ts"),
      import("../../ideas/grow.ts"),
    ]);
    const topic = readSurvey(context) ?? "";
    const archive = new Archive(context.lab);
    const modes = modesToGrow(archive, context, "new");
    if (modes.length === 0) {
      archive.append(() => [{ type: "grown", topic, usable: true }]);
      return "No failure mode is waiting for ideas.";
    }
    const { ideas, notes } = await withDrafter(context, (drafter) => growIdeas(drafter, modes));
    const away = ideas.filter(({ state }) => state === "turned-away").length;
    return [`Added ${counted(ideas.length, "idea")}${away > 0 ? `, and turned ${away} away` : ""}.`, ...notes].join(
      " ",
    );
  },
};
