import { rmSync } from "node:fs";
import { Refusal } from "../../common/errors.ts";
import type { Draft } from "../../protocols/draft/draft.ts";
import type { Frozen } from "../../protocols/freeze/freeze.ts";
import { act } from "../deviations/approvals.ts";
import { stated } from "../deviations/deviations.ts";
import type { Study } from "../study.ts";
import { restoreText } from "../verify/integrity.ts";
import { type Assessment, assess } from "./assess.ts";

/** What this draft would do to the study. Refuses one that is no amendment of it. */
export function proposal(study: Study, draft: Draft, { protocol, hash }: Frozen): Assessment {
  const { id, state } = study;
  if (protocol.id !== id) {
    const message = `This draft is of "${protocol.id}", not "${id}".`;
    throw draft.error(["id"], "other-study", message, "An amendment keeps its study's `id`.");
  }
  if (state.halted) {
    const hint = "Register the draft under a new `id`.";
    throw new Refusal({ code: "ended", message: `"${id}" was halted, for good.`, hint });
  }
  if (hash !== state.latest) return assess(state, protocol);
  const message = `This draft and its files are the protocol that "${id}" has already.`;
  throw draft.error([], "unchanged", message, "Edit the draft, or a file that it names.");
}

/** The caller holds the study's lease, so that no trial of the old version is in flight. */
export async function amend(
  study: Study,
  draft: Draft,
  frozen: Frozen,
  { reason: typed, approval }: { reason: string; approval?: string },
): Promise<void> {
  const reason = stated(study, typed, frozen.protocol);
  const request = { action: "amend", to: frozen.hash } as const;
  // Asked first without effect, so that a refused amendment stores nothing.
  act(study, request, approval, () => []);
  proposal(study, draft, frozen);
  await restoreText(study);
  const text = study.files.put(draft.text);
  await study.files.putAll(frozen.contents.values());
  // Findings that are missing are rendered again; stale ones would be believed.
  rmSync(study.path("findings"), { force: true });
  act(study, request, approval, (authority) => {
    const assessment = proposal(study, draft, frozen);
    return [{ type: "amended", from: study.state.latest, to: frozen.hash, text, reason, ...assessment, ...authority }];
  });
  await restoreText(study);
}
