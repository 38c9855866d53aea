import { Cursors, minerOf } from "../../archive/failures/cursors.ts";
import { namedFolders, transcriptFiles } from "../../archive/transcripts/files.ts";
import { counted } from "../../reports/numbers.ts";
import { placeText } from "../../workspace/errors.ts";
import type { Chore } from "./chore.ts";

const night = 24 * 3_600_000;
const enough = { files: 10, bytes: 2 ** 20 };

export const mine: Chore = {
  due({ lab, settings, now }) {
    if (!settings.transcripts?.length) return undefined;
    const { files, skipped } = transcriptFiles(lab, namedFolders(lab, settings.transcripts));
    const scanned = new Cursors(lab);
    const changed = files.filter((file) => !scanned.isDone(file));
    const unseen = changed.filter((file) => scanned.sizeSeen(file) === undefined).length;
    const bytes = changed.reduce((sum, file) => sum + Math.abs(file.stat.size - (scanned.sizeSeen(file) ?? 0)), 0);
    const news = `${counted(changed.length, "transcript")} to read`;
    if (unseen >= enough.files || bytes >= enough.bytes) return news;
    // A clock that was put back must not stop mining.
    if (scanned.ran !== undefined && Math.abs(+now - scanned.ran) < night) return undefined;
    if (changed.length > 0) return news;
    if (files.length === 0 && skipped.length > 0) return "the transcripts were not found";
    const model = minerOf(settings);
    const asked = model === undefined ? undefined : new Cursors(lab, model);
    return asked && files.some((file) => !asked.isDone(file)) ? "the miner has messages to read" : undefined;
  },

  async run({ lab, settings, now, signal, say }) {
    const [{ mine }, { minedLines }] = await Promise.all([
      import("../../archive/failures/mine.ts"),
      import("../../reports/mining.ts"),
    ]);
    const mined = await mine(lab, settings, namedFolders(lab, settings.transcripts), { signal, now, whole: true });
    for (const { at, message } of mined.skipped.slice(0, 10)) say(`${at ? placeText(at) : ""}: ${message}`);
    return minedLines(mined).join(" ");
  },
};
