import { LabError } from "../common/errors.ts";
import { type Lab, studyIds } from "../lab/lab.ts";
import { secretsFor } from "../protocols/secrets.ts";
import type { Secrets } from "../secrets/mask.ts";
import { Study } from "./study.ts";

/** The secrets that any of a lab's studies declares, as far as they are set here. A damaged study declares none. */
export function loadSecrets(lab: Lab): Secrets {
  const each = studyIds(lab).flatMap((id) => {
    try {
      return Object.entries(secretsFor(new Study(lab, id).protocol).secrets);
    } catch (error) {
      if (error instanceof LabError) return [];
      throw error;
    }
  });
  return Object.fromEntries(each);
}
