import type { Try } from "../../studies/tries.ts";
import { counted } from "../numbers.ts";
import { armText, listText } from "../sentence.ts";

const mostNamed = 5;

function named(tries: readonly Try[]): string {
  const names = tries.map(({ study, verdict, deleted }) => {
    const result = [verdict ?? (deleted ? "verdict unknown" : "not ended"), ...(deleted ? ["deleted"] : [])];
    return `"${study}" (${result.join(", ")})`;
  });
  const rest = names.length - mostNamed + 1;
  return listText(names.length > mostNamed ? [...names.slice(0, mostNamed - 1), `${rest} more`] : names);
}

/** The tries that had run some of a held-out stage's cases. */
export function spoilers(tries: readonly Try[], stage: string): Try[] {
  return tries.filter(({ stages }) => stages?.some((each) => each.stage === stage && each.role === "replication"));
}

/** What a reader must know of earlier tries before trusting a pass. */
export function tryWarnings(tries: readonly Try[]): string[] {
  const arms = new Set(tries.flatMap(({ same_arms }) => same_arms));
  const stages = new Set(tries.flatMap((each) => each.stages ?? []).map(({ stage }) => stage));
  const lost = tries.filter((each) => each.stages === null);
  return [
    ...[...arms].map((arm) => {
      const same = tries.filter(({ same_arms }) => same_arms.includes(arm));
      return `This is try ${same.length + 1} of ${armText(arm)} on these cases, after ${named(same)}. Each try is another chance of a false pass, and the p allows for one.`;
    }),
    ...[...stages].flatMap((stage) => {
      const earlier = spoilers(tries, stage);
      return earlier.length > 0
        ? [`The held-out cases of stage "${stage}" were not fresh: ${named(earlier)} had run some or all of them.`]
        : [];
    }),
    ...(lost.length > 0 ? [`${named(lost)} may have run these cases too: nothing is left to tell.`] : []),
  ];
}

/** A line for each try. */
export function tryLines(tries: readonly Try[]): string[] {
  return tries.map((each) => {
    const shares = each.stages?.map(
      ({ stage, shared, cases }) => `${shared} of the ${counted(cases, "case")} of stage "${stage}"`,
    );
    const same =
      each.same_arms.length > 0 ? `, and made the same comparison as ${listText(each.same_arms.map(armText))}` : "";
    return `${named([each])} ${shares ? `ran ${listText(shares)}${same}` : "left no list of its cases"}.`;
  });
}
