import type { Conditions } from "../../../studies/record/events.ts";
import { moves } from "../../../trials/regime/regime.ts";

/** Why trials under these conditions can't join the stage's. */
export function differenceFrom(pinned: Conditions, own: Conditions): string | undefined {
  const place = ({ sandbox, platform, unenforced }: Conditions): string =>
    `${sandbox} on ${platform}${unenforced.map((limit) => `, with no limit on ${limit}`).join("")}`;
  if (pinned.sandbox !== null && place(own) !== place(pinned)) {
    return `Its sandbox is ${place(own)}, and the stage's is ${place(pinned)}.`;
  }
  const moved = moves(pinned.regime, own.regime, own.regime).map(({ text }) => text);
  return moved.length > 0 ? `Its regime is not the stage's: ${moved.join(" ")}` : undefined;
}

/**
 * The conditions of each largest group of like workers; of two that are as large, a contained one comes first. There is
 * no answer while the workers that are still getting ready could change it.
 */
export function largestGroups(offers: readonly Conditions[], pending: number): Conditions[] | undefined {
  const groups: { first: Conditions; size: number }[] = [];
  for (const offer of offers) {
    const group = groups.find(({ first }) => !differenceFrom(first, offer));
    if (group) group.size++;
    else groups.push({ first: offer, size: offer.sandbox === "process" ? 1 : 1.5 });
  }
  const [most = 0, next = 0] = groups.map(({ size }) => size).sort((a, b) => b - a);
  if (pending > 0 && Math.floor(most) <= next + pending) return undefined;
  return groups.filter(({ size }) => size === most).map(({ first }) => first);
}
