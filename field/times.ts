import { DateTime, IANAZone } from "luxon";
import { InputError, type Place } from "../common/errors.ts";

/** In milliseconds, both ends included. A date with no time spans its day. */
export interface TimeSpan {
  first: number;
  last: number;
}

export interface Calendar {
  zone?: string;
  dates?: "day-first" | "month-first";
}

const clocks = ["", " H:mm", " H:mm:ss", " H:mm:ss.u", " h:mm a", " h:mm:ss a", " h:mm:ss.u a"];
const days = ["y-M-d", "d MMM y", "d MMMM y", "MMM d y", "MMMM d y", "d-MMM-y", "EEE d MMM y", "EEE MMM d y"];
const formats = days.flatMap((day) => clocks.map((clock) => day + clock));
const statedZone =
  /(?<=:\d\d(?:\.\d+)?(?: [ap]m)?|T\d{4,6}) ?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-]\d\d?):?(\d\d)?(?: UTC)?)$/i;

export function joined(a: TimeSpan | undefined, b: TimeSpan | undefined): TimeSpan | undefined {
  return a && b ? { first: Math.min(a.first, b.first), last: Math.max(a.last, b.last) } : (a ?? b);
}

/**
 * Reads production's times, and refuses any that could mean two things. An audit needs no zone: it orders rows and
 * compares days, for which any one will do.
 */
export function timeReader({ zone, dates }: Calendar, needsZone: boolean): (text: string, at: Place) => TimeSpan {
  if (zone !== undefined && !(IANAZone.isValidZone(zone) && /\/|^(UTC|GMT)$/i.test(zone))) {
    const hint = "Give UTC, or a name such as America/New_York. An abbreviation can stand for several zones.";
    throw new InputError({ code: "bad-value", message: `\`telemetry.zone\` can't be "${zone}".`, hint });
  }
  // A file keeps to one format, so the one that last fitted is tried first.
  let usual = formats[0] ?? "";

  return (typed, at) => {
    const refuse = (code: string, problem: string, hint: string): never => {
      throw new InputError({ code, at, message: `The time "${typed.slice(0, 60)}" ${problem}.`, hint });
    };
    const unreadable = (): never =>
      refuse("bad-time", "can't be read", "Write it as 2027-01-05T14:30:00Z, with a four-digit year, or as Unix time.");

    // Since 2001, and for 250 years, Unix time has 10 digits before those of the second's fractions.
    const [, seconds, fraction = ""] = /^(\d{10})(?:\.(?=\d)|(?=(?:\d{3}){0,3}(?:\.\d+)?$))([\d.]*)$/.exec(typed) ?? [];
    if (seconds) {
      const instant = Math.floor(Number.parseFloat(`${seconds}.${fraction}`) * 1000);
      return { first: instant, last: instant };
    }

    // After an offset, JavaScript and Java also name the zone.
    const spaced = typed.replace(/\s+/g, " ").replace(/(?<=[+-]\d\d:?\d\d) ?[[(][\w/ ]+[\])]$/, "");
    const stated = statedZone.exec(spaced);
    const own = stated ? (stated[1] ? `UTC${stated[1]}:${stated[2] ?? "00"}` : "UTC") : undefined;
    const local = spaced
      .slice(0, stated?.index)
      .replace(/,(?= )/g, "")
      .replace(/^(\d{4})[/.](\d\d?)[/.](\d\d?)\b/, "$1-$2-$3")
      .replace(/^(\d\d?)([/.-])(\d\d?)\2(\d{4})\b/, (_, a: string, mark: string, b: string, year: string) => {
        const plain = Number(a) > 12 || Number(a) === Number(b) || mark === "." ? "day-first" : undefined;
        const order = dates ?? (Number(b) > 12 ? "month-first" : plain);
        const hint = "Set `telemetry.dates` in lab.yaml to day-first or month-first.";
        if (!order) refuse("ambiguous-time", "could have the day or the month first", hint);
        return order === "day-first" ? `${year}-${b}-${a}` : `${year}-${a}-${b}`;
      });

    const options = { zone: own ?? zone ?? "UTC", locale: "en-US" };
    let time = /^\d{4}-?\d\d-?\d\d(?:[T ]\d\d(?::?\d\d){1,2}(?:[.,]\d+)?)?$/i.test(local)
      ? DateTime.fromISO(local.replace(" ", "T"), options)
      : undefined;
    for (const format of time ? [] : [usual, ...formats]) {
      time = DateTime.fromFormat(local, format, options);
      if (!time.isValid) continue;
      usual = format;
      break;
    }
    if (!time?.isValid && /\d [A-Z]{3,4}$/.test(local)) {
      refuse(
        "ambiguous-time",
        "names its zone by letters, which several zones share",
        "Give the offset, as in -05:00.",
      );
    }
    if (!time?.isValid || time.year < 2000 || time.year > 2200) return unreadable();
    if (needsZone && !own && !zone) {
      refuse("ambiguous-time", "states no zone", "Set `telemetry.zone` in lab.yaml, to UTC or America/New_York, say.");
    }
    if (!/:|T\d/.test(local)) return { first: time.toMillis(), last: time.endOf("day").toMillis() };
    // The hour that is repeated when clocks go back stands for both.
    const instants = time.getPossibleOffsets().map((each) => each.toMillis());
    return { first: Math.min(...instants), last: Math.max(...instants) };
  };
}
