import { join } from "node:path";
import { InputError } from "../common/errors.ts";
import { type Lab, settingsFile } from "../lab/lab.ts";
import type { Settings } from "../lab/settings/settings.ts";
import { namedFolders, unreadable } from "../mining/transcripts/files.ts";
import { listOf } from "../protocols/draft/draft.ts";
import type { FieldPlan } from "../protocols/protocol.ts";
import type { Production, Wanted } from "./conversation.ts";
import { readTelemetry } from "./telemetry.ts";
import { readTranscripts } from "./transcripts.ts";

/** Production's conversations, from the places that lab.yaml names unless others are given. */
export function readProduction(
  lab: Lab,
  settings: Settings,
  from: FieldPlan["from"],
  wanted: Wanted,
  given: readonly string[] = [],
): Production {
  const named = from === "telemetry" ? listOf(settings.telemetry?.files) : listOf(settings.transcripts);
  const paths = given.length > 0 ? given : namedFolders(lab, named);
  if (paths.length === 0) {
    throw new InputError({
      code: "no-production-data",
      at: { file: join(lab, settingsFile) },
      message: `This lab does not say where production's ${from} can be found.`,
      hint: `Add \`${from === "telemetry" ? "telemetry: { files: FILE }" : "transcripts: [FOLDER]"}\`.`,
    });
  }
  try {
    return from === "telemetry"
      ? readTelemetry(paths, settings.telemetry ?? {}, wanted)
      : readTranscripts(lab, paths, settings, wanted);
  } catch (error) {
    throw new InputError(unreadable((error as NodeJS.ErrnoException).path ?? lab, error));
  }
}
