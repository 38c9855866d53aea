import { join } from "node:path";
import type { Lab } from "../lab/lab.ts";
import type { Digest } from "../lab/storage/digest.ts";
import { appendEvent, readEvents } from "../lab/storage/log.ts";
import type { Critique, Review } from "../studies/gates/events.ts";

/** A block or a refutation. It outlives its study, and holds for any study of the same design. */
type Objected = { design: Digest; study: string; model: string } & (
  | ({ type: "blocked" } & Review)
  | ({ type: "refuted" } & Critique)
);

const fileIn = (lab: Lab): string => join(lab, "archive", "objections.jsonl");

export function keepObjection(lab: Lab, objected: Objected): void {
  appendEvent(fileIn(lab), objected);
}

/** The oldest first. */
export function keptObjections(lab: Lab): Objected[] {
  return readEvents<Objected>(fileIn(lab));
}
