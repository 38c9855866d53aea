import { randomUUID } from "node:crypto";
import { InputError, Refusal } from "../../common/errors.ts";
import { type Operators, operatorsIn } from "../../lab/settings/operators.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { isSigned, sign } from "../../lab/signatures.ts";
import type { Digest } from "../../lab/storage/digest.ts";
import type { Action, Approval, Authority, Statement } from "../record/authority.ts";
import type { Recorded, StudyEvent } from "../record/events.ts";
import { noteInJournal } from "../record/journal.ts";
import type { Study } from "../study.ts";

/** `to` is the protocol that an amendment brings in. */
interface Request {
  action: Action;
  to?: Digest;
}

type Signed = Pick<Approval, "statement" | "signature">;

const actionOf: Record<string, Action> = {
  halted: "halt",
  amended: "amend",
  "review-overruled": "overrule",
  waived: "waive",
};

/** Who may approve. After registration, lab.yaml can revoke a key, but neither add one nor lift the need. */
function approvers({ lab, state }: Study): Operators | undefined {
  const [registered, listed] = [state.registered?.operators, operatorsIn(readSettings(lab))];
  if (!registered || !listed) return registered ?? listed;
  return Object.fromEntries(Object.entries(registered).filter(([, key]) => Object.values(listed).includes(key)));
}

/** The record's first hash sets a study apart from one with the same protocol in another lab. */
function subjectOf({ id, state }: Study, protocol: Digest, { action, to }: Request): Omit<Statement, "nonce" | "at"> {
  return { study: id, record: state.registered?.event, protocol, action, to };
}

function messageOf({ study, record, protocol, action, to, nonce, at }: Statement): string {
  return JSON.stringify({ study, record, protocol, action, to, nonce, at });
}

function signerOf({ statement, signature }: Signed, operators: Operators): [name: string, key: string] | undefined {
  return Object.entries(operators).find(([, key]) => isSigned(messageOf(statement), signature, key));
}

/** Why a statement does not cover this request. */
function mismatch(statement: Statement, wanted: ReturnType<typeof subjectOf>): string | undefined {
  if (statement.study !== wanted.study || statement.record !== wanted.record) return "is for another study";
  if (statement.action !== wanted.action) return "is for another action";
  if (statement.protocol !== wanted.protocol) return "is for another version of the protocol";
  return statement.to === wanted.to ? undefined : "is for another amendment";
}

/** Signs a request. It writes nothing, so it can be done in a clone, on the machine that has the key. */
export function approve(study: Study, request: Request, keyFile: string): { operator: string; token: string } {
  const operators = approvers(study);
  if (!operators) {
    const message = `"${study.id}" has no operators, so it needs no approval.`;
    throw new InputError({ code: "no-operators", message, hint: "List their keys under `operators` in lab.yaml." });
  }
  const at = new Date().toISOString();
  const statement = { ...subjectOf(study, study.state.latest, request), nonce: randomUUID(), at };
  const signed = { statement, signature: sign(messageOf(statement), keyFile) };
  const [operator] = signerOf(signed, operators) ?? [];
  if (operator) return { operator, token: Buffer.from(JSON.stringify(signed)).toString("base64url") };
  const message = `This is the key of no operator of "${study.id}".`;
  throw new Refusal({ code: "not-an-operator", at: { file: keyFile }, message, hint: whoMay(operators) });
}

function whoMay(operators: Operators): string {
  const names = Object.keys(operators).join(", ");
  return names
    ? `Its operators are: ${names}.`
    : "lab.yaml lists none of the keys that it was registered with: put one back.";
}

function decoded(token: string): Signed | undefined {
  try {
    const { statement, signature } = JSON.parse(Buffer.from(token.trim(), "base64url").toString());
    return typeof signature === "string" ? { statement: JSON.parse(messageOf(statement)), signature } : undefined;
  } catch {
    return undefined;
  }
}

/** What the event must carry, or else why the request is refused. */
function weigh(study: Study, request: Request, operators: Operators | undefined, token?: string): Authority | string {
  if (token === undefined) return operators ? "It needs an approval, and none was given." : {};
  if (!operators) return "An approval was claimed, and the study has no operators who could give one.";
  const signed = decoded(token);
  if (!signed) return "The approval was only claimed: `lab approve` did not make it.";
  const signer = signerOf(signed, operators);
  if (!signer) return "The approval was not signed by an operator's key, or was edited since.";
  if (study.state.nonces.has(signed.statement.nonce)) return "The approval has been used already.";
  const wrong = mismatch(signed.statement, subjectOf(study, study.state.latest, request));
  return wrong ? `The approval ${wrong}.` : { approval: { operator: signer[0], key: signer[1], ...signed } };
}

/** Appends an action's events if it is authorised. If not, it records the attempt and throws. */
export function act(
  study: Study,
  request: Request,
  token: string | undefined,
  choose: (authority: Authority) => readonly StudyEvent[],
): void {
  const { action } = request;
  const operators = approvers(study);
  let refusal: string | undefined;
  const { head } = study.record;
  // Under the record's lock, so that two commands can't spend one approval.
  study.append(() => {
    const weighed = weigh(study, request, operators, token);
    if (typeof weighed !== "string") return choose(weighed);
    refusal = weighed;
    return [{ type: "refused", action, reason: weighed }];
  });
  if (study.record.head !== head)
    noteInJournal(study.lab, { type: "study-deviated", study: study.id, head: study.record.head });
  if (refusal === undefined) return;
  const command = `lab approve ${study.id} ${action}${request.to ? " FILE" : ""} --key KEY`;
  throw new Refusal({
    code: "not-approved",
    message: `The request to ${action} is refused, and logged. ${refusal}`,
    hint: operators
      ? `Pass what \`${command}\` prints as --approval. ${whoMay(operators)}`
      : "Leave out --approval, or list `operators` in lab.yaml.",
  });
}

export function needsAuthority({ type }: Recorded): boolean {
  return Object.hasOwn(actionOf, type);
}

/** What is wrong with the approvals of a record's actions. `latest` was the newest protocol before each. */
export function faultyApprovals(study: Study, actions: readonly { event: Recorded; latest: Digest }[]): string[] {
  const registered = study.state.registered?.operators;
  const nonces = new Set<string>();
  return actions.flatMap(({ event, latest }) => {
    const action = actionOf[event.type];
    const approval = "approval" in event ? event.approval : undefined;
    if (!action || (!approval && !registered)) return [];
    const fault = (): string | undefined => {
      if (!approval) return "is missing";
      const { operator, key, statement } = approval;
      if ((registered && registered[operator] !== key) || !signerOf(approval, { [operator]: key }))
        return "was not signed by an operator's key";
      if (nonces.has(statement.nonce)) return "was used twice";
      nonces.add(statement.nonce);
      return mismatch(statement, subjectOf(study, latest, { action, to: "to" in event ? event.to : undefined }));
    };
    const found = fault();
    return found ? [`The approval to ${action}, at ${event.at}, ${found}.`] : [];
  });
}
