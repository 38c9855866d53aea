import { type Lift, stratifiedLift } from "../../stats/lift.ts";
import type { Conversation, Firing } from "../conversation.ts";

/** A conversation, with what every feature's figures need of it worked out once. */
export interface Unit {
  conversation: Conversation;
  mode?: string;
  /** Shared by conversations that are alike in all that is known before any feature fires. */
  kind: string;
  /** Of the outcome, signed so that more is better. */
  value?: number;
  /** Of the feature in hand. */
  firing?: Firing;
}

/** Numbers a time by its stretch: up to ten, of 400 conversations or more each, since finer ones leave few alike. */
export function stretches(conversations: readonly Conversation[]): (time: number) => number {
  const times = conversations.flatMap(({ span }) => span?.first ?? []).sort((a, b) => a - b);
  const count = Math.min(10, Math.floor(times.length / 400));
  const starts = Array.from({ length: count }, (_, at) => times[Math.floor((at * times.length) / count)] ?? 0);
  return (time) => starts.findLastIndex((start) => start <= time);
}

function countsOf(names: readonly string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return counts;
}

/**
 * A feature's lift, against conversations in which it could have fired: those between its first firing and its last,
 * and from users like its own. Otherwise it would be credited with a good month, or with one skilled user.
 */
export function liftsOf(
  name: string,
  all: readonly Unit[],
): { lift?: Lift; companion?: { feature: string; lift?: Lift } } {
  const fired = all.filter(({ firing }) => firing).map(({ conversation }) => conversation);
  const times = fired.flatMap(({ span }) => span?.first ?? []).sort((a, b) => a - b);
  const [first = -Infinity, last = Infinity] = [times[0], times.at(-1)];
  const units = all.filter(({ conversation: { span } }) => !span || (span.first >= first && span.first <= last));
  const bySource = countsOf(fired.flatMap(({ labels }) => labels.source ?? []));
  const userOf = ({ conversation: { labels }, firing }: Unit): string => {
    const count = bySource.get(labels.source ?? "") ?? 0;
    if (count >= Math.max(10, fired.length / 10)) return `:${labels.source}`;
    // Its own firing is left out, or a user with one conversation would have no like.
    return count > (firing ? 1 : 0) ? "has it" : "";
  };
  const liftBeside = (other?: string): Lift | undefined => {
    const strata = new Map<string, { exposed: number[]; others: number[] }>();
    for (const unit of units) {
      if (unit.value === undefined) continue;
      const key = `${unit.kind}${other !== undefined && unit.conversation.fired.has(other)}${userOf(unit)}`;
      if (!strata.has(key)) strata.set(key, { exposed: [], others: [] });
      strata.get(key)?.[unit.firing ? "exposed" : "others"].push(unit.value);
    }
    return stratifiedLift([...strata.values()]);
  };

  const others = units.filter(({ firing }) => !firing);
  const [companion] = [...countsOf(fired.flatMap((each) => [...each.fired.keys()]))]
    .filter(([feature, count]) => feature !== name && count > fired.length / 2)
    .map(([feature, count]) => {
      const elsewhere = others.filter(({ conversation }) => conversation.fired.has(feature)).length / others.length;
      return { feature, excess: count / fired.length - elsewhere };
    })
    .filter(({ excess }) => excess > 0.25)
    .sort((a, b) => b.excess - a.excess);
  return {
    lift: liftBeside(),
    companion: companion && { feature: companion.feature, lift: liftBeside(companion.feature) },
  };
}
