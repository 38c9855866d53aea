// Lengths are in milliseconds, and dates in UTC.

export const hour = 3_600_000;
export const day = 24 * hour;

/** Such as "2027-01", which names a month's log. */
export function monthOf(time: Date): string {
  return time.toISOString().slice(0, "YYYY-MM".length);
}

/** An instant to the minute. */
export function timeText(at: string): string {
  return at.replace(/T(\d\d:\d\d).*/, " $1 UTC");
}
