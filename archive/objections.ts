import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Critique, Review } from "../studies/gates/events.ts";
import type { Lab } from "../workspace/lab.ts";
import type { Digest } from "../workspace/storage/digest.ts";
import { Log } from "../workspace/storage/log.ts";

/** A block or a refutation. It outlives its study, and holds for any study of the same design. */
export type Objected = { design: Digest; study: string; model: string } & (
  | ({ type: "blocked" } & Review)
  | ({ type: "refuted" } & Critique)
);

const fileIn = (lab: Lab): string => join(lab, "archive", "objections.jsonl");

export function keepObjection(lab: Lab, objected: Objected): void {
  mkdirSync(dirname(fileIn(lab)), { recursive: true });
  new Log<Objected>(fileIn(lab), () => {}).append(() => [objected]);
}

/** The oldest first. */
export function keptObjections(lab: Lab): Objected[] {
  const kept: Objected[] = [];
  new Log<Objected>(fileIn(lab), (event) => {
    if (event.type !== "torn-tail") kept.push(event);
  }).catchUp();
  return kept;
}
