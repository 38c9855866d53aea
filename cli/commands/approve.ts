import { InputError } from "../../common/errors.ts";
import { findLab } from "../../lab/lab.ts";
import type { Digest } from "../../lab/storage/digest.ts";
import { approve } from "../../studies/deviations/approvals.ts";
import type { Action } from "../../studies/record/authority.ts";
import type { Study } from "../../studies/study.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";

export async function run(
  options: Common & { key: string },
  id: string,
  action: Action,
  file?: string,
): Promise<Result> {
  if ((action === "amend") !== (file !== undefined)) {
    const message = file ? `An approval to ${action} names no draft.` : "An approval to amend is for one draft.";
    throw new InputError({
      code: "usage",
      message,
      hint: `Write \`lab approve ${id} ${action}${file ? "" : " FILE"} --key KEY\`.`,
    });
  }
  const study = openIntact(findLab(options.lab), id);
  const to = file === undefined ? undefined : await showAmendment(options, study, file);
  const { operator, token } = approve(study, { action, to }, options.key);
  tell(`${operator} approves one request to ${action} on "${id}", as it is now. Pass this as --approval:`);
  return { json: { study: id, action, protocol: study.state.latest, to, operator, approval: token }, text: token };
}

/** The operator sees what they sign. */
async function showAmendment(options: Common, study: Study, file: string): Promise<Digest> {
  const [{ checkFile }, { proposal }, { assessmentLines }] = await Promise.all([
    import("../shared/checking.ts"),
    import("../../studies/amendments/amend.ts"),
    import("../shared/amending.ts"),
  ]);
  const { draft, frozen } = await checkFile(options, file);
  tell(["The amendment changes:", ...assessmentLines(proposal(study, draft, frozen))].join("\n"));
  return frozen.hash;
}
