import { stringify } from "yaml";
import { agentOfFact } from "../../agents/agents.ts";
import { counted } from "../../common/text.ts";
import type { Difference, ParityReport } from "../../parity/compare.ts";
import { canCopyIn } from "../../parity/copy-in.ts";
import type { Allowance } from "../../parity/frozen.ts";
import { marks } from "../../secrets/marks.ts";
import { inertSentence, presenceLines, sentence } from "./differences.ts";

function remedy({ fact, production, lab, arm }: Difference): string {
  if (arm) return `That is a second change beside the arm's own. Make it the same in both`;
  const agent = agentOfFact(fact);
  const variable = /^env\.(.*)$/s.exec(agent ? fact.replace(/^\w+\./, "") : fact)?.[1];
  const file = /^files\.([^#]*)/s.exec(fact)?.[1];
  if (lab?.includes(marks.gateway)) {
    const claude = fact.startsWith("claude.")
      ? "; Claude Code then turns off tool search unless ENABLE_TOOL_SEARCH=true"
      : "";
    return `The lab sends model calls through its gateway${claude}. Take \`model\` out of the baseline`;
  }
  if (production?.includes(marks.unnamed)) {
    const name = variable ?? /[#.]([A-Z_][A-Z\d_]*)$/.exec(fact)?.[1] ?? "NAME";
    const supply = variable
      ? "add it to the baseline's `secrets`"
      : "write it in the baseline's `setup` from one of its `secrets`";
    return `A fixture has a variable's value only if it was named. Capture a new release with \`--env ${name}\`; or, if it is a secret, ${supply}`;
  }
  if (production?.includes(marks.secret)) {
    return variable
      ? `A fixture holds no secrets. Add ${variable} to the baseline's \`secrets\``
      : "A fixture holds no secrets, so this was not copied in. Write it in the baseline's `setup` from one of its `secrets`";
  }
  if (variable)
    return production === null ? `Take ${variable} out of the baseline` : `Set ${variable} in the baseline's \`env\``;
  if (fact.startsWith("probes.")) return "Give the baseline the same `files`, programs and `services` as production";
  if (fact === "claude.model")
    return "Give the baseline production's ANTHROPIC_MODEL, which beats `model` in the settings";
  if (agent && fact === `${agent.parity.prefix}.model`)
    return "Give the baseline a `model` with production's name, or name that model in production's settings";
  if (file === undefined)
    return "Give the baseline the same Claude Code settings, in .claude/settings.local.json or .mcp.json";
  if (!canCopyIn(file))
    return "It is outside the project and the home folder, so it is not copied in. Supply it by `mounts` or an `image`";
  if (production === null) return "Take it out of what the baseline's `files` or `setup` put there";
  if (production.endsWith("not kept"))
    return "A fixture keeps only text up to 1 MB. Add the file to the baseline's `files`";
  return "Let the fixture supply its copy (less any secrets and unnamed variables), or put production's in the baseline's `files`";
}

function entryFor({ fact, arm, production, lab }: Omit<Allowance, "reason">): string[] {
  const entry = { fact, arm, production, lab, reason: "TODO" };
  return stringify([entry], { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true }).trimEnd().split("\n");
}

/** The check's result, with the way to fix each failure. */
export function parityLines(report: ParityReport): string[] {
  const { release, differences, allowed, stale, followed, inert } = report;
  const unseen = inert.filter(({ fails }) => fails);
  const faults = [
    ...(unseen.length > 0 ? [counted(unseen.length, "change that does not show", "changes that do not show")] : []),
    ...(differences.length > 0 ? [counted(differences.length, "difference")] : []),
    ...(stale.length > 0 ? [counted(stale.length, "stale allow-list entry", "stale allow-list entries")] : []),
  ];
  const but = allowed.length > 0 ? `, but for ${counted(allowed.length, "allowed difference")}` : "";
  const unknown = report.presenceOnly?.length ?? 0;
  const partly = unknown > 0 ? `; ${unknown} more can't be compared` : "";
  const notes = [
    ...presenceLines(report.presenceOnly),
    ...allowed.map((difference) => `Allowed: ${sentence(difference)} Reason: ${difference.reason.trim()}`),
    ...followed.map((difference) => `Follows from the arm's change: ${sentence(difference)}`),
    ...inert.filter(({ fails }) => !fails).map(inertSentence),
  ];
  return [
    report.ok
      ? `The lab matches production (release ${release}) on ${counted(report.facts - unknown, "fact")}${but}${partly}.`
      : `The parity check against production (release ${release}) failed: ${faults.join(" and ")}.`,
    ...differences.flatMap((difference) => [
      "",
      sentence(difference),
      `  ${remedy(difference)}.`,
      "  If it can't change the answer, add this to the allow-list (`parity.allow`), with your reason:",
      ...entryFor({ ...difference, arm: difference.arm?.name }).map((line) => `    ${line}`),
    ]),
    ...unseen.flatMap(({ arm, change }) => [
      "",
      inertSentence({ arm, change }),
      "  An arm that changes nothing would pass as harmless. Remove what overrides it, or capture the variable that it sets with `--env`.",
      "  If it does take effect, add this to the allow-list (`parity.allow`), with your reason:",
      ...entryFor({ fact: change, arm }).map((line) => `    ${line}`),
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
