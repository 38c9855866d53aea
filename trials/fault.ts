/** Whom each fault blames. Never the subject: its crashes are outcomes. */
export const blames = {
  "sandbox-failed": "sandbox",
  "engine-failed": "sandbox",
  "image-unavailable": "sandbox",
  "limit-ignored": "sandbox",
  "setup-failed": "setup",
  "service-failed": "setup",
  "grader-failed": "grader",
  "judge-failed": "grader",
  "provider-failed": "provider",
  "disk-failed": "disk",
} as const;

export type FaultCode = keyof typeof blames;

/** The apparatus failed, on the lab's own evidence. A fault is retried and is never an outcome. */
export class Fault extends Error {
  readonly code: FaultCode;

  constructor(code: FaultCode, message: string) {
    super(message);
    this.code = code;
  }
}

/** A grader command gave no answer. The record of other trials decides later whether the subject is to blame. */
export class GraderFault extends Fault {
  /** The key of the measure that it was grading. */
  measure: string | undefined;

  constructor(message: string) {
    super("grader-failed", message);
  }
}
