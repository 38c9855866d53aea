import { counted } from "../../common/text.ts";
import { timeText } from "../../common/time.ts";
import type { FieldCheck, Look, Projection } from "../../field/check.ts";
import { effectText, meanText, sizeText } from "../text/numbers.ts";
import { projectedText } from "./plan.ts";

function changeText({ plan }: FieldCheck, { scale }: Look, found: Pick<Look, "effect" | "lower" | "upper">): string {
  const { effect, lower, upper } = found;
  const [change, least, most] = plan.better === "higher" ? [effect, lower, upper] : [0 - effect, 0 - upper, 0 - lower];
  return `${effectText(change, scale)} (bounds ${effectText(least, scale)} to ${effectText(most, scale)})`;
}

function figures(check: FieldCheck, look: Look): string {
  const { before, after, scale } = look;
  const alike = look.alike.map(({ label, found }) => {
    const within = found
      ? `within the same ${label} it is ${changeText(check, look, found)}`
      : `too few conversations share a ${label} across the release to allow for that`;
    return ` Traffic shifted, and ${within}.`;
  });
  return (
    `"${check.plan.measure}" was ${meanText(before.mean, scale)} in ${counted(before.conversations, "conversation")} ` +
    `before the release and ${meanText(after.mean, scale)} in ${after.conversations} after it: ` +
    `${changeText(check, look, look)}.${alike.join("")}`
  );
}

function reading({ plan }: FieldCheck, { verdict, scale, alike }: Look): string {
  if (verdict === "too-early" && alike.some((each) => each.verdict !== verdict))
    return "These figures don't give one answer, so none is given.";
  const size = sizeText(plan.size, scale);
  if (plan.rule === "no-harm") {
    const found = { held: "is ruled out", "did-not-hold": "is shown", "too-early": "is neither shown nor ruled out" };
    return `A worsening of more than the registered ${size} ${found[verdict]}.`;
  }
  const found = { held: "was seen", "did-not-hold": "is ruled out", "too-early": "is neither shown nor ruled out" };
  return `The registered improvement of ${size} ${found[verdict]}.`;
}

function prospect({ verdict, final, next }: FieldCheck): string[] {
  if (verdict !== "too-early") return [];
  if (final) return ["That was the last look: production has not settled this."];
  if (next === null) return ["The tick has stopped trying: mend that, then run `lab field`."];
  return [`The next look is on ${timeText(next)}.`];
}

/** Where a check stands, with its flags named, since they bear on the verdict. */
export function checkSentence(check: FieldCheck): string {
  const { verdict, look, detail } = check;
  const flags = [...new Set(look?.flags.map(({ code }) => code))];
  const found = look ? [figures(check, look), reading(check, look)] : [];
  const standing = detail === undefined ? found : [detail];
  const head = detail === undefined && flags.length > 0 ? `${verdict} (flagged: ${flags.join(", ")})` : verdict;
  return [`${head}:`, ...(standing.length > 0 ? standing : ["No look is due yet."]), ...prospect(check)].join(" ");
}

function projectionText(projection: Projection): string {
  const head = `Projected "${projection.measure}" ${projectedText(projection)}`;
  if (projection.result === "not-measured") return `${head}: not measured. ${projection.detail}`;
  const { before, after, lower, upper, scale, result, relative } = projection;
  const share =
    relative && before > 0 ? `${after >= before ? "+" : ""}${((after / before - 1) * 100).toFixed(1)}%, ` : "";
  const bounds = `bounds ${effectText(lower, scale)} to ${effectText(upper, scale)}`;
  const words = { consistent: "which does not rule the projection out", above: "above it", below: "below it" };
  return `${head}: it went from ${meanText(before, scale)} to ${meanText(after, scale)} (${share}${bounds}), ${words[result]}.`;
}

/** The sentence, then all that a reader should weigh with it. */
export function checkLines(check: FieldCheck): string[] {
  const { look, plan, detail } = check;
  if (!look) return [checkSentence(check)];
  const range = `from ${timeText(look.before.from)} to ${timeText(look.after.to)}`;
  return [
    checkSentence(check),
    ...(detail === undefined ? [] : [`At the last look, ${figures(check, look)}`]),
    ...look.flags.map(({ code, message }) => `Flag ${code}: ${message}`),
    ...look.projections.map(projectionText),
    ...(look.unchecked.length > 0 ? [`Not recorded, so not checked for a change: ${look.unchecked.join(", ")}.`] : []),
    ...look.notes,
    `Look ${look.number} of ${plan.looks.length}, ${range}. Before and after is no experiment: anything else that changed then is in these figures too.`,
  ];
}
