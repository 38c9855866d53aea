import { LabError } from "../../common/errors.ts";
import { git, gitError } from "../../common/git.ts";
import { journalFile, type Lab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";

/** With `commit: true`, commits a study and the journal. Returns a warning if that failed, which loses nothing. */
export async function commitStudy(lab: Lab, id: string, subject: string): Promise<string | undefined> {
  try {
    if (!readSettings(lab).commit) return undefined;
    const paths = ["--", `studies/${id}`, journalFile, ":(exclude,glob)studies/*/.lease", ":(exclude,glob)**/*.part"];
    // Neither step stages any content, and `--only` leaves what the user has staged as it is.
    await git(lab, "add", "--intent-to-add", ...paths);
    if ((await git(lab, "status", "--porcelain", ...paths)).length === 0) return undefined;
    await git(lab, "commit", "--quiet", "--only", "--message", subject, ...paths);
    return undefined;
  } catch (error) {
    const why = error instanceof LabError ? error.message : gitError(error);
    return `"${id}" is recorded, but could not be committed to git: ${why}`;
  }
}
