import { stringify } from "yaml";
import type { Difference, ParityReport } from "../parity/compare.ts";
import { marks } from "../parity/facts.ts";
import { canLay } from "../parity/lay.ts";

export function factValue(fact: string, value: string | null): string {
  if (value === null) return /^files\.[^#]*$/.test(fact) ? "missing" : "not set";
  if (value === marks.secret) return "a secret";
  const short = value.length > 300 ? `${[...value].slice(0, 300).join("")}…` : value;
  // A setting's list, or its text that would pass for a number, has its quotes already.
  if (!/^claude\.|#/.test(fact) || !/^["[]/.test(value)) return JSON.stringify(short);
  return value.startsWith("[") ? short : `the text ${short}`;
}

function subject(fact: string): string {
  const [, kind, name = ""] = /^(env|probes|files|claude\.env|claude)\.(.*)$/s.exec(fact) ?? [];
  const [file, key] = name.split(/#(.*)/s);
  if (kind === "env") return `The variable ${name}`;
  if (kind === "probes") return `The output of the probe "${name}"`;
  if (kind === "files") return key === undefined ? `The file ${file}` : `The setting ${key} in ${file}`;
  if (kind === "claude.env") return `Claude Code's variable ${name}`;
  return name === "model" ? "Claude Code's model" : `Claude Code's ${name}`;
}

function sentence({ fact, production, lab, arm }: Difference): string {
  const [there, here] = [factValue(fact, arm ? arm.value : production), factValue(fact, lab)];
  return arm
    ? `${subject(fact)} is ${here} in arm "${arm.name}", and ${there} in "${arm.against}".`
    : `${subject(fact)} is ${there} in production, and ${here} in the lab.`;
}

function remedy({ fact, production, lab, arm }: Difference): string {
  if (arm) return `That is a second change beside the arm's own. Make it the same in both`;
  const variable = /^(?:claude\.)?env\.(.*)$/s.exec(fact)?.[1];
  const file = /^files\.([^#]*)/s.exec(fact)?.[1];
  if (lab?.includes(marks.gateway)) {
    const claude = fact.startsWith("claude.")
      ? "; Claude Code then turns off tool search unless ENABLE_TOOL_SEARCH=true"
      : "";
    return `The lab sends model calls through its gateway${claude}. Take \`model\` out of the baseline`;
  }
  if (production?.includes(marks.secret)) {
    return variable
      ? `A fixture holds no secrets. Add ${variable} to the baseline's \`secrets\``
      : "A fixture holds no secrets, so this was not laid. Write it in the baseline's `setup` from one of its `secrets`";
  }
  if (variable)
    return production === null ? `Take ${variable} out of the baseline` : `Set ${variable} in the baseline's \`env\``;
  if (fact.startsWith("probes.")) return "Give the baseline the same `files`, programs and `services` as production";
  if (fact === "claude.model")
    return "Give the baseline production's ANTHROPIC_MODEL, which beats `model` in the settings";
  if (file === undefined)
    return "Give the baseline the same Claude Code settings, in .claude/settings.local.json or .mcp.json";
  if (!canLay(file))
    return "It is outside the project and the home folder, so it is not laid. Supply it by `mounts` or an `image`";
  if (production === null) return "Take it out of what the baseline's `files` or `setup` put there";
  if (production.endsWith("not kept"))
    return "A fixture keeps only text up to 1 MB. Add the file to the baseline's `files`";
  return "Let the fixture lay its copy (less any secrets), or put production's in the baseline's `files`";
}

function entryFor({ fact, production, lab, arm }: Difference): string[] {
  const entry = { fact, ...(arm && { arm: arm.name }), production, lab, reason: "TODO" };
  return stringify([entry], { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true }).trimEnd().split("\n");
}

function inertSentence({ arm, change }: ParityReport["inert"][number]): string {
  return `Arm "${arm}" changes ${change}, yet no watched fact shows it: something may override the change, or it may change nothing.`;
}

function count(number: number, one: string, many: string): string {
  return `${number} ${number === 1 ? one : many}`;
}

/** Nothing where every fact is compared in full. */
export function presenceLines(facts: readonly string[] = []): string[] {
  if (facts.length === 0) return [];
  return [`Compared by presence only, so a change in what is masked or not kept would not show: ${facts.join(", ")}.`];
}

/** The check's result, with the way to mend each failure. */
export function parityLines(report: ParityReport): string[] {
  const { release, differences, allowed, stale, followed, inert } = report;
  const faults = [
    ...(differences.length > 0 ? [count(differences.length, "difference", "differences")] : []),
    ...(stale.length > 0 ? [count(stale.length, "stale allow-list entry", "stale allow-list entries")] : []),
  ];
  const but =
    allowed.length > 0 ? `, but for ${count(allowed.length, "allowed difference", "allowed differences")}` : "";
  const partly = report.presenceOnly?.length ? ` (${report.presenceOnly.length} by presence only)` : "";
  const notes = [
    ...presenceLines(report.presenceOnly),
    ...allowed.map((difference) => `Allowed: ${sentence(difference)} Reason: ${difference.reason.trim()}`),
    ...followed.map((difference) => `Follows from the arm's change: ${sentence(difference)}`),
    ...inert.map((change) => `Warning: ${inertSentence(change)}`),
  ];
  return [
    report.ok
      ? `The lab matches production (release ${release}) on ${count(report.facts, "fact", "facts")}${partly}${but}.`
      : `The parity check against production (release ${release}) failed: ${faults.join(" and ")}.`,
    ...differences.flatMap((difference) => [
      "",
      sentence(difference),
      `  ${remedy(difference)}.`,
      "  If it can't change the answer, add this to the allow-list (`parity.allow`), with your reason:",
      ...entryFor(difference).map((line) => `    ${line}`),
    ]),
    ...stale.flatMap(({ entry, now }) => [
      "",
      `The allow-list entry for ${entry.fact}${entry.arm ? ` in arm "${entry.arm}"` : ""} is stale: ${
        now ? "it was written for other values than those above" : "there is no such difference"
      }.`,
      now
        ? `  Replace it if its reason still holds: ${entry.reason.trim()}`
        : "  Delete it, or it could excuse a later difference that nobody has looked at.",
    ]),
    ...(notes.length > 0 ? ["", ...notes] : []),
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
