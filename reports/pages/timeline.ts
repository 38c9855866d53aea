import type { Recorded } from "../../studies/record/events.ts";
import type { Deviation } from "../../studies/record/state.ts";
import { whoText } from "../findings/text.ts";
import { type Tone, toneOf } from "../text/tone.ts";
import { type HtmlContent, html } from "./html.ts";
import { badge, bounded, type Section, time } from "./parts.ts";

export interface TimelineEvent {
  at: string;
  tone: Tone;
  what: HtmlContent;
}

/** The events that a reader would call a turn in the study. Deviations come from the findings. */
export function timelineEventOf(event: Recorded): TimelineEvent | undefined {
  const entry = (what: string, tone: Tone = "neutral"): TimelineEvent => ({ at: event.at, tone, what });
  switch (event.type) {
    case "registered":
      return entry(`Registered by ${event.by}.`);
    case "stage-started":
      return entry(`Stage "${event.stage}" started.`);
    case "stage-decided":
      return entry(`Stage "${event.stage}" was decided.`);
    case "paused":
      return entry(`Paused. ${event.message}`, "open");
    case "resumed":
      return entry("Resumed.");
    case "reviewed":
      return entry(`Reviewed by ${event.model}.`);
    case "critiqued":
      return event.refutes
        ? entry(`The critic refuted "${event.arm}".`, "bad")
        : entry(`The critic let "${event.arm}" stand.`);
    case "concluded":
      return entry(`Ended: ${event.verdict}.`, toneOf(event.verdict));
    default:
      return undefined;
  }
}

export function timeline(entries: readonly TimelineEvent[], deviations: readonly Deviation[]): Section {
  const deviated = deviations.map((deviation): TimelineEvent => {
    const { at, what, reason } = deviation;
    return {
      at,
      tone: "open",
      what: html`${badge("deviation", "open")} ${whoText(deviation)}: ${what} Why: ${reason}`,
    };
  });
  const all = [...entries, ...deviated].sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  const item = ({ at, tone, what }: TimelineEvent): HtmlContent =>
    html`<li class="${tone}">${time(at)}<div>${what}</div></li>\n`;
  return {
    title: "Timeline",
    body: bounded(all, "event", (some) => html`<ol class="timeline">${some.map(item)}</ol>`),
  };
}
