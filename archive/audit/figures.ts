import { clopperPearson } from "../../stats/binomial.ts";
import { type Lift, stratifiedLift } from "../../stats/lift.ts";
import type { Feature } from "../field/catalogue.ts";
import type { Conversation } from "../field/conversation.ts";

/** With exact two-sided 95% bounds. */
export interface Rate {
  count: number;
  of: number;
  rate: number | null;
  lower: number;
  upper: number;
}

export interface Rates {
  /** Of the conversations since it was added. */
  fired: Rate;
  /** Of those in which it fired, where following is recorded. */
  followed: Rate;
}

export interface Outcome {
  measure: string;
  better: "higher" | "lower";
}

export interface Figures extends Rates {
  feature: string;
  interactive: Rates;
  headless: Rates;
  lift?: Lift;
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

function rateOf<T>(items: readonly T[], holds: (item: T) => unknown): Rate {
  const [count, of] = [items.filter(holds).length, items.length];
  return { count, of, rate: of === 0 ? null : count / of, ...clopperPearson(count, of, 0.025) };
}

function ratesOf(name: string, conversations: readonly Conversation[]): Rates {
  const answers = conversations.flatMap(({ fired }) => fired.get(name)?.followed ?? []);
  return { fired: rateOf(conversations, ({ fired }) => fired.has(name)), followed: rateOf(answers, Boolean) };
}

/** Conversations that are alike in all that is known before any feature fires. */
export function kindOf({ labels, trouble, length }: Conversation): string {
  return JSON.stringify([labels.category?.toLowerCase(), labels.mode, trouble === "from-start", length]);
}

function liftOf(name: string, since: readonly Conversation[], outcome: Outcome, kinds: Kinds): Lift | undefined {
  const strata = new Map<string | undefined, { exposed: number[]; others: number[] }>();
  for (const conversation of since) {
    const value = conversation.measures.get(outcome.measure);
    if (value === undefined) continue;
    const stratum = strata.get(kinds.get(conversation)) ?? { exposed: [], others: [] };
    strata.set(kinds.get(conversation), stratum);
    (conversation.fired.has(name) ? stratum.exposed : stratum.others).push(
      outcome.better === "higher" ? value : -value,
    );
  }
  return stratifiedLift([...strata.values()]);
}

function keywordsOf({ name, added }: Feature, since: readonly Conversation[], fired: Rate): Figures["keywords"] {
  // On the day that it was added, a conversation may have come first.
  const after = since.filter(({ span, mentions }) => added && span && mentions && span.first > added.last);
  const missed = after.filter((each) => each.mentions?.has(name) && !each.fired.has(name)).length;
  if (fired.count > 0) return { status: fired.lower >= 0.8 ? "fires-on-everything" : "fires", missed };
  return { status: missed > 0 ? "should-have-fired" : after.length > 0 ? "never-came-up" : "unknown", missed };
}

type Kinds = ReadonlyMap<Conversation, string>;

export function figuresOf(feature: Feature, kinds: Kinds, outcome: Outcome | undefined): Figures {
  const { name, added } = feature;
  const all = [...kinds.keys()];
  // A feature that fired before the date given for it was there by then.
  const start = all.reduce(
    (first, { fired, span }) => (span && fired.has(name) ? Math.min(first, span.first) : first),
    added?.first ?? 0,
  );
  const since = all.filter(({ span }) => !span || span.first >= start);
  const rates = ratesOf(name, since);
  const inMode = (mode: string): Conversation[] => since.filter(({ labels }) => labels.mode === mode);
  const known = since.filter(({ trouble }) => trouble !== undefined);
  const firings = known.flatMap(({ fired }) => fired.get(name) ?? []);
  const inTrouble = firings.length > 0 ? rateOf(firings, (firing) => firing.inTrouble) : null;
  const others = known.filter(({ fired }) => !fired.has(name));
  const usual = others.filter(({ trouble }) => trouble !== "never").length / others.length;
  return {
    feature: name,
    ...rates,
    interactive: ratesOf(name, inMode("interactive")),
    headless: ratesOf(name, inMode("headless")),
    lift: outcome && liftOf(name, since, outcome, kinds),
    in_trouble: inTrouble,
    confounded:
      inTrouble !== null &&
      (inTrouble.count > inTrouble.of / 2 || clopperPearson(inTrouble.count, inTrouble.of, 0.001).lower > usual),
    keywords: feature.keywords ? keywordsOf(feature, since, rates.fired) : null,
  };
}
