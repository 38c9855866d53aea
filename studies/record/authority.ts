import type { Digest } from "../../lab/storage/digest.ts";

export const actions = ["halt", "amend", "overrule", "waive"] as const;

export type Action = (typeof actions)[number];

/** What an operator signs. */
export interface Statement {
  study: string;
  /** The hash of the record's first event. */
  record: Digest | undefined;
  protocol: Digest;
  action: Action;
  to: Digest | undefined;
  nonce: string;
  at: string;
}

export interface Approval {
  operator: string;
  key: string;
  statement: Statement;
  signature: string;
}

/** What the event of an action carries. It is empty in a study without operators. */
export interface Authority {
  approval?: Approval;
}
