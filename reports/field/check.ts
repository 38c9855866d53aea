import { counted, listText } from "../../common/text.ts";
import { timeText } from "../../common/time.ts";
import type { Confounder, Effect, FieldCheck, Flag, Look, Projection } from "../../field/check.ts";
import { effectText, meanText, sizeText } from "../text/numbers.ts";
import { projectedText } from "./plan.ts";

function changeText({ plan }: FieldCheck, { scale }: Look, found: Effect): string {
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
    return ` ${label === "model" || label === "grader" ? `The ${label} changed` : "Traffic shifted"}, and ${within}.`;
  });
  const detrended = look.detrended
    ? ` With a steady trend allowed for, it is ${changeText(check, look, look.detrended)}.`
    : "";
  return (
    `"${check.plan.measure}" was ${meanText(before.mean, scale)} in ${counted(before.conversations, "conversation")} ` +
    `before the release and ${meanText(after.mean, scale)} in ${after.conversations} after it: ` +
    `${changeText(check, look, look)}.${detrended}${alike.join("")}`
  );
}

const confounded: Record<Confounder, string> = {
  trend: "A trend that was under way anyway could explain the change, so no verdict is given.",
  "traffic-shift": "These figures don't give one answer, so none is given.",
  "other-release":
    "Another release aimed at the same measure, and their effects can't be told apart, so no verdict is given.",
};

function reading({ plan }: FieldCheck, { verdict, scale, alike, withheld }: Look): string {
  if (withheld) return confounded[withheld];
  if (verdict === "too-early" && alike.some((each) => each.verdict !== verdict)) return confounded["traffic-shift"];
  const size = sizeText(plan.size, scale);
  if (plan.rule === "no-harm") {
    const found = { held: "is ruled out", "did-not-hold": "is shown", "too-early": "is neither shown nor ruled out" };
    return `A worsening of more than the registered ${size} ${found[verdict]}.`;
  }
  const found = { held: "was seen", "did-not-hold": "is ruled out", "too-early": "is neither shown nor ruled out" };
  return `The registered improvement of ${size} ${found[verdict]}.`;
}

/** Flags of looks that an earlier version stored, which now keep a look from having a verdict. */
const nowGuards: readonly Flag["code"][] = [
  "model-changed",
  "grader-changed",
  "unmeasured",
  "straddling",
  "trend",
  "vanished",
];

/** What the verdict does not claim. */
function limits({ verdict, flags, unchecked }: Look): string[] {
  const unrecorded = unchecked.map((label) => `the ${label}`);
  const such = unrecorded.length > 0 ? `, such as ${listText(unrecorded)}, which the data don't record` : "";
  const assumed = `That is the release's doing only if nothing else changed with it${such}.`;
  const messages = flags.map(({ message }) => message);
  if (verdict === "too-early") return messages;
  const isDoubtful = flags.some(({ code }) => nowGuards.includes(code));
  const doubt =
    "This verdict is kept as it was stored, but what is flagged could explain it, and a new check would allow for that.";
  return [assumed, ...messages, ...(isDoubtful ? [doubt] : [])];
}

function prospect({ verdict, final, next, reason }: FieldCheck): string[] {
  if (verdict !== "too-early") return [];
  const study = "a study of the change on fresh cases from production can";
  if (final) return [`That was the last look: production has not settled this, but ${study}.`];
  if (next === null)
    return [
      `The tick has stopped trying. \`lab field\` still takes the look once that is fixed; otherwise ${study} settle this.`,
    ];
  const hope = { trend: "More days can settle it. ", "other-release": `No later look can settle it, but ${study}. ` };
  return [
    `${reason === "trend" || reason === "other-release" ? hope[reason] : ""}The next look is on ${timeText(next)}.`,
  ];
}

/** A check's verdict, with its evidence and its limits, or the reason why it has none. */
export function checkSentence(check: FieldCheck): string {
  const { verdict, look, detail } = check;
  if (detail !== undefined || !look)
    return [`${verdict}:`, detail ?? "No look is due yet.", ...prospect(check)].join(" ");
  const flags = [...new Set(look.flags.map(({ code }) => code))];
  const head = flags.length > 0 ? `${verdict} (flagged: ${flags.join(", ")})` : verdict;
  return [`${head}:`, figures(check, look), reading(check, look), ...limits(look), ...prospect(check)].join(" ");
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

/** The sentence, then the projections and how the data were read. */
export function checkLines(check: FieldCheck): string[] {
  const { look, plan, detail } = check;
  if (!look) return [checkSentence(check)];
  const range = `from ${timeText(look.before.from)} to ${timeText(look.after.to)}`;
  return [
    checkSentence(check),
    ...(detail === undefined ? [] : [`At the last look, ${figures(check, look)} ${reading(check, look)}`]),
    ...look.projections.map(projectionText),
    ...look.notes,
    `Look ${look.number} of ${plan.looks.length}, ${range}.`,
  ];
}
