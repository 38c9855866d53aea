import { clopperPearson } from "../../stats/binomial.ts";
import type { Lift } from "../../stats/lift.ts";
import type { Feature } from "../catalogue.ts";
import type { Conversation, Firing } from "../conversation.ts";
import { liftsOf, stretches, type Unit } from "./lifts.ts";

/** With exact two-sided 95% bounds. */
export interface Rate {
  count: number;
  of: number;
  rate: number | null;
  lower: number;
  upper: number;
}

interface Rates {
  /** Of the conversations since it was added. */
  fired: Rate;
  /** Of those in which it fired, where following is recorded. */
  followed: Rate;
}

export interface AuditOutcome {
  measure: string;
  better: "higher" | "lower";
}

export interface Figures extends Rates {
  feature: string;
  interactive: Rates;
  headless: Rates;
  lift?: Lift;
  /** The feature that it mostly fires with, if any, and its lift once that one is held alike too. */
  companion?: { feature: string; lift?: Lift };
  /** Firings in conversations that were already going badly; null where that is not recorded. */
  in_trouble: Rate | null;
  confounded: boolean;
  /** Null for a feature with no keywords. */
  keywords: {
    status: "fires" | "fires-on-everything" | "should-have-fired" | "never-came-up" | "unknown";
    /** Conversations since it was added in which a keyword came up and it did not fire. */
    missed: number;
  } | null;
}

export function allFigures(
  conversations: readonly Conversation[],
  features: readonly Feature[],
  outcome: AuditOutcome | undefined,
): Figures[] {
  const stretchOf = stretches(conversations);
  const units = conversations.map((conversation): Unit => {
    const { labels, trouble, length, measures, span } = conversation;
    const { category, mode, model, grader } = labels;
    const when = span && stretchOf(span.first);
    const kind = JSON.stringify([category?.toLowerCase(), mode, model, grader, trouble === "from-start", length, when]);
    const value = outcome && measures.get(outcome.measure);
    return { conversation, mode, kind, value: value && outcome?.better === "lower" ? -value : value };
  });
  const firedIn = new Map(features.map(({ name }) => [name, new Map<Unit, Firing>()]));
  for (const unit of units) for (const [name, firing] of unit.conversation.fired) firedIn.get(name)?.set(unit, firing);
  return features.map((feature) => {
    // A feature that fired before the date given for it was there by then.
    let start = feature.added?.first ?? 0;
    for (const unit of units) unit.firing = undefined;
    for (const [unit, firing] of firedIn.get(feature.name) ?? []) {
      unit.firing = firing;
      start = Math.min(start, unit.conversation.span?.first ?? start);
    }
    const since = start ? units.filter(({ conversation: { span } }) => !span || span.first >= start) : units;
    return figuresOf(feature, since);
  });
}

function figuresOf(feature: Feature, since: readonly Unit[]): Figures {
  const rates = ratesOf(since);
  const known = since.filter(({ conversation }) => conversation.trouble !== undefined);
  const firings = known.filter(({ firing }) => firing);
  const inTrouble = firings.length > 0 ? rateOf(firings, ({ firing }) => firing?.inTrouble) : null;
  const troubled = known.filter(({ firing, conversation }) => !firing && conversation.trouble !== "never");
  const usual = troubled.length / (known.length - firings.length);
  return {
    feature: feature.name,
    ...rates,
    interactive: ratesOf(since.filter(({ mode }) => mode === "interactive")),
    headless: ratesOf(since.filter(({ mode }) => mode === "headless")),
    ...liftsOf(feature.name, since),
    in_trouble: inTrouble,
    confounded:
      inTrouble !== null &&
      (inTrouble.count > inTrouble.of / 2 || clopperPearson(inTrouble.count, inTrouble.of, 0.001).lower > usual),
    keywords: feature.keywords ? keywordsOf(feature, since, rates.fired) : null,
  };
}

function rateOf(units: readonly Unit[], holds: (unit: Unit) => unknown): Rate {
  const [count, of] = [units.filter(holds).length, units.length];
  return { count, of, rate: of === 0 ? null : count / of, ...clopperPearson(count, of, 0.025) };
}

function ratesOf(units: readonly Unit[]): Rates {
  const recorded = units.filter(({ firing }) => firing?.followed !== undefined);
  return { fired: rateOf(units, ({ firing }) => firing), followed: rateOf(recorded, ({ firing }) => firing?.followed) };
}

function keywordsOf({ name, added }: Feature, since: readonly Unit[], fired: Rate): Figures["keywords"] {
  // On the day that it was added, a conversation may have come first.
  const after = since.filter(
    ({ conversation: { span, mentions } }) => added && span && mentions && span.first > added.last,
  );
  const missed = after.filter(({ conversation, firing }) => !firing && conversation.mentions?.has(name)).length;
  if (fired.count > 0) return { status: fired.lower >= 0.8 ? "fires-on-everything" : "fires", missed };
  return { status: missed > 0 ? "should-have-fired" : after.length > 0 ? "never-came-up" : "unknown", missed };
}
