import type { Recorded } from "../../studies/record/events.ts";
import type { Deviation } from "../../studies/record/state.ts";
import { whoText } from "../findings/text.ts";
import { type Tone, toneOf } from "../text/tone.ts";
import { type Content, html } from "./html.ts";
import { badge, bounded, type Section, time } from "./parts.ts";

export interface Moment {
  at: string;
  tone: Tone;
  what: Content;
}

/** The events that a reader would call a turn in the study. Deviations come from the findings. */
export function momentOf(event: Recorded): Moment | undefined {
  const moment = (what: string, tone: Tone = "neutral"): Moment => ({ at: event.at, tone, what });
  switch (event.type) {
    case "registered":
      return moment(`Registered by ${event.by}.`);
    case "stage-started":
      return moment(`Stage "${event.stage}" started.`);
    case "stage-decided":
      return moment(`Stage "${event.stage}" was decided.`);
    case "paused":
      return moment(`Paused. ${event.message}`, "open");
    case "resumed":
      return moment("Resumed.");
    case "reviewed":
      return moment(`Reviewed by ${event.model}.`);
    case "critiqued":
      return event.refutes
        ? moment(`The critic refuted "${event.arm}".`, "bad")
        : moment(`The critic let "${event.arm}" stand.`);
    case "concluded":
      return moment(`Ended: ${event.verdict}.`, toneOf(event.verdict));
    default:
      return undefined;
  }
}

export function timeline(moments: readonly Moment[], deviations: readonly Deviation[]): Section {
  const deviated = deviations.map((deviation): Moment => {
    const { at, what, reason } = deviation;
    return {
      at,
      tone: "open",
      what: html`${badge("deviation", "open")} ${whoText(deviation)}: ${what} Why: ${reason}`,
    };
  });
  const all = [...moments, ...deviated].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const item = ({ at, tone, what }: Moment): Content => html`<li class="${tone}">${time(at)}<div>${what}</div></li>\n`;
  return {
    title: "Timeline",
    body: bounded(all, "event", (some) => html`<ol class="timeline">${some.map(item)}</ol>`),
  };
}
