import { agentOfFact } from "../../agents/agents.ts";
import type { Difference, ParityReport } from "../../parity/compare.ts";
import { marks } from "../../secrets/marks.ts";

export function factValue(fact: string, value: string | null): string {
  if (value === null) return /^files\.[^#]*$/.test(fact) ? "missing" : "not set";
  if (value === marks.secret) return "a secret";
  if (value === marks.unnamed) return "set (its value is not stored)";
  const short = value.length > 300 ? `${[...value].slice(0, 300).join("")}…` : value;
  // A setting's list, or its text that would pass for a number, has its quotes already.
  if (!(agentOfFact(fact) || fact.includes("#")) || !/^["[]/.test(value)) return JSON.stringify(short);
  return value.startsWith("[") ? short : `the text ${short}`;
}

function subject(fact: string): string {
  const [, kind, name = ""] = /^(\w+)\.(.*)$/s.exec(fact) ?? [];
  const [file, key] = name.split(/#(.*)/s);
  if (kind === "env") return `The variable ${name}`;
  if (kind === "probes") return `The output of the probe "${name}"`;
  if (kind === "files") return key === undefined ? `The file ${file}` : `The setting ${key} in ${file}`;
  return `${agentOfFact(fact)?.title}'s ${name.replace(/^env\./, "variable ")}`;
}

export function sentence({ fact, production, lab, arm }: Difference): string {
  const [there, here] = [factValue(fact, arm ? arm.value : production), factValue(fact, lab)];
  return arm
    ? `${subject(fact)} is ${here} in arm "${arm.name}", and ${there} in "${arm.against}".`
    : `${subject(fact)} is ${there} in production, and ${here} in the lab.`;
}

export function inertSentence({ arm, change }: ParityReport["inert"][number]): string {
  return `Arm "${arm}" changes ${change}, yet no watched fact shows it: something may override the change, or it may change nothing.`;
}

/** Nothing where every fact is compared in full. */
export function presenceLines(facts: readonly string[] = []): string[] {
  if (facts.length === 0) return [];
  return [
    `No match is claimed on these, whose values are not stored, so they are compared by presence only: ${facts.join(", ")}.`,
  ];
}

/** One sentence or two for each way in which the study is not about production as it is. */
export function parityLimitations({ release, allowed, followed, inert, presenceOnly }: ParityReport): string[] {
  return [
    ...presenceLines(presenceOnly).map((line) => `Parity with release ${release} is partial. ${line}`),
    ...allowed.map(
      (difference) =>
        `Allowed difference from release ${release}: ${sentence(difference)} Reason: ${difference.reason.trim()}`,
    ),
    ...followed.map((difference) => `${sentence(difference)} This is taken to follow from the arm's change.`),
    ...inert.map(inertSentence),
  ];
}
