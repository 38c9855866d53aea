import { counted, listText } from "../../common/text.ts";
import type { Try } from "../../studies/record/try.ts";
import { armText } from "../comparisons/sentence.ts";

const maxNamed = 5;

function named(tries: readonly Try[]): string {
  const names = tries.map(({ study, verdict, deleted, objection }) => {
    const open = deleted ? "verdict unknown" : "not ended";
    const result = [objection === "blocked" ? objection : (verdict ?? open), ...(deleted ? ["deleted"] : [])];
    return `"${study}" (${result.join(", ")})`;
  });
  const rest = names.length - maxNamed + 1;
  return listText(names.length > maxNamed ? [...names.slice(0, maxNamed - 1), `${rest} more`] : names);
}

const hasRun = ({ objection }: Try): boolean => objection !== "blocked";

/** The tries that had run some of a held-out stage's cases. */
export function spoilers(tries: readonly Try[], stage: string): Try[] {
  return tries
    .filter(hasRun)
    .filter(({ stages }) => stages?.some((each) => each.stage === stage && each.role === "replication"));
}

/** What a reader must know of earlier tries before trusting a pass. */
export function tryWarnings(tries: readonly Try[]): string[] {
  const ran = tries.filter(hasRun);
  const objected = (kind: Try["objection"], said: string): string[] => {
    const earlier = tries.filter(({ objection }) => objection === kind);
    return earlier.length > 0
      ? [`${said} on these cases, in ${named(earlier)}. Check that its objection does not apply here.`]
      : [];
  };
  const arms = new Set(ran.flatMap(({ same_arms }) => same_arms));
  const stages = new Set(tries.flatMap((each) => each.stages ?? []).map(({ stage }) => stage));
  const lost = tries.filter((each) => each.stages === null);
  return [
    ...[...arms].map((arm) => {
      const same = ran.filter(({ same_arms }) => same_arms.includes(arm));
      return `This is try ${same.length + 1} of ${armText(arm)} on these cases, after ${named(same)}. Each try is another chance of a false pass, and the p allows for one.`;
    }),
    ...[...stages].flatMap((stage) => {
      const earlier = spoilers(tries, stage);
      return earlier.length > 0
        ? [`The held-out cases of stage "${stage}" were not fresh: ${named(earlier)} had run some or all of them.`]
        : [];
    }),
    ...objected("blocked", "The reviewer blocked a design"),
    ...objected("refuted", "The critic refuted a result"),
    ...(lost.length > 0 ? [`${named(lost)} may have run these cases too: nothing is left to tell.`] : []),
  ];
}

/** The least change to an arm makes another comparison, so whoever acts on a result is told of every try. */
export function tryLimitations(tries: readonly Try[]): string[] {
  const ran = tries.filter(hasRun).filter(({ stages }) => stages);
  return ran.length > 0
    ? [`The lab had run some or all of these cases before, in ${named(ran)}. The p allows for one try.`]
    : [];
}

/** A line for each try. */
export function tryLines(tries: readonly Try[]): string[] {
  return tries.map((each) => {
    const shares = each.stages?.map(
      ({ stage, shared, cases }) => `${shared} of the ${counted(cases, "case")} of stage "${stage}"`,
    );
    const same =
      each.same_arms.length > 0 ? `, and made the same comparison as ${listText(each.same_arms.map(armText))}` : "";
    if (!hasRun(each)) return `${named([each])} would have run ${listText(shares ?? [])}.`;
    return `${named([each])} ${shares ? `ran ${listText(shares)}${same}` : "left no list of its cases"}.`;
  });
}
