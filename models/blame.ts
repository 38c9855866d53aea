import type { IncomingHttpHeaders } from "node:http";
import type { CallFailure, Endpoint } from "./call.ts";

/** What went wrong with one request, before anyone is blamed. */
export interface Trouble {
  /** Absent when the connection failed, and 200 for an error inside an answer. */
  status?: number;
  headers?: IncomingHttpHeaders;
  /** The provider's error, or the lab's account of it. */
  text: string;
}

interface Diagnosis {
  kind: Exclude<CallFailure["kind"], "abandoned">;
  /** Asking again may help. */
  passing: boolean;
  /** Only the status blames the request, and some servers report an outage with the same one. */
  doubtful?: boolean;
}

// Providers give these under many statuses, so only the wording tells them apart.
const overflow =
  /exceed_context_size|context_length_exceeded|prompt is too long|maximum context length|exceeds? (the )?(available )?context/i;
const spendCap = /insufficient_quota|billing|credit balance|usage limits|spend(ing)?[ _](limit|cap)/i;
const badAccount =
  /api[ _]key|organization has been disabled|model_not_found|(invalid|unknown) model|not a valid model/i;

/** `imposed` names the fields that the lab put in the request: a subject can't be blamed for those. */
export function diagnose(trouble: Trouble, endpoint: Endpoint, imposed: readonly string[]): Diagnosis {
  const { status = 200, headers = {}, text } = trouble;
  const rejected = { kind: "rejected", passing: false } as const;
  const lasting = { kind: "provider", passing: false } as const;
  const passing = { kind: "provider", passing: true } as const;

  if (status === 429) {
    if (retryAfter(headers) !== undefined) return passing;
    // Anthropic's rate limits always say how long to wait, and its spend caps never do.
    return endpoint === "messages" || /insufficient_quota/.test(text) ? lasting : passing;
  }
  if (overflow.test(text)) return rejected;
  if ([400, 413, 422].includes(status)) {
    const words = new Set(text.split(/\W+/));
    if (spendCap.test(text) || badAccount.test(text) || imposed.some((name) => words.has(name))) return lasting;
    return { ...rejected, doubtful: true };
  }
  // Many compatible servers can't count tokens, and clients do without.
  if (endpoint === "count-tokens" && [404, 405, 501].includes(status)) return rejected;
  if (status === 200) return /insufficient_quota/.test(text) ? lasting : passing;
  return status >= 500 || status === 408 || status === 409 ? passing : lasting;
}

/** How many seconds the provider asks us to wait. */
export function retryAfter(headers: IncomingHttpHeaders): number | undefined {
  const asked = headers["retry-after"] || undefined;
  const readings = [
    Number(headers["retry-after-ms"] || undefined) / 1000,
    Number(asked),
    (Date.parse(asked ?? "") - Date.now()) / 1000,
  ];
  const seconds = readings.find(Number.isFinite);
  return seconds === undefined ? undefined : Math.max(0, seconds);
}
