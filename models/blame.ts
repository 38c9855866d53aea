import type { IncomingHttpHeaders } from "node:http";
import { objectOf, parseJson, stringOf } from "../input/json.ts";
import { cut } from "../secrets/leaks/cut.ts";
import type { CallFailure, Endpoint } from "./call.ts";

/** What went wrong with one request, before anyone is blamed. */
export interface Trouble {
  /** Absent when the connection failed, and 200 for an error inside an answer. */
  status?: number;
  headers?: IncomingHttpHeaders;
  /** The provider's error, or the lab's account of it. */
  text: string;
}

export interface Diagnosis {
  kind: Exclude<CallFailure["kind"], "abandoned">;
  /** Asking again may help. */
  passing: boolean;
  /** Only the status blames the request, and some servers report an outage with the same one. */
  doubtful?: boolean;
  /** The provider's filter refused what was asked, or what the model wrote. */
  refused?: boolean;
}

// Providers give these under many statuses, so only the wording tells them apart.
const overflow =
  /exceed_context_size|context_length_exceeded|prompt is too long|maximum context length|exceeds? (the )?(available )?context|input token count.{0,20} exceeds/i;
const filtered =
  /\b(invalid_prompt|content_filter|(bio|cyber)_policy|flagged_input|data_inspection_failed)\b|content_policy_violation|input was flagged|content filtering policy|content exists risk/i;
const badImage = /"code":\s*"(invalid_(base64_)?image|image_|unsupported_image|empty_image)/;
const spendCap = /insufficient_quota|credit balance|usage limits|spend(ing)?[ _](limit|cap)/i;
const badAccount =
  /billing|api[ _]key|organization has been disabled|model_not_found|(invalid|unknown) model|not a valid model/i;

/** `imposed` names the fields that the lab put in the request: a subject can't be blamed for those. */
export function diagnose(trouble: Trouble, endpoint: Endpoint, imposed: readonly string[]): Diagnosis {
  const { status = 200 } = trouble;
  // A failed response repeats the request, whose words must not be taken for the provider's.
  const error = errorIn(trouble.text);
  const text = error === undefined ? trouble.text : JSON.stringify(error);
  const rejected = { kind: "rejected", passing: false } as const;
  const lasting = { kind: "provider", passing: false } as const;
  const passing = { kind: "provider", passing: true } as const;

  if (status === 429) return retryAfterOf(trouble) === undefined && spendCap.test(text) ? lasting : passing;
  if (status === 200 && error === undefined && !overflow.test(text)) return passing;
  if (overflow.test(text) || (status === 200 && badImage.test(text))) return rejected;
  if (status < 500 && filtered.test(text)) return { ...rejected, refused: true };
  if ([400, 413, 422].includes(status)) {
    const words = new Set(trouble.text.split(/\W+/));
    if (spendCap.test(text) || badAccount.test(text) || imposed.some((name) => words.has(name))) return lasting;
    return { ...rejected, doubtful: true };
  }
  // Many compatible servers can't count tokens, and clients do without.
  if (endpoint === "count-tokens" && [404, 405, 501].includes(status)) return rejected;
  if (status === 200) return /insufficient_quota/.test(text) ? lasting : passing;
  return status >= 500 || status === 408 || status === 409 ? passing : lasting;
}

/** The part of a body or an event that describes an error. Gemini's compatible server puts it in a list. */
function errorIn(text: string): unknown {
  const body = objectOf([parseJson(text)].flat()[0]);
  return body.error ?? objectOf(body.response).error ?? (body.type === "error" ? body : undefined);
}

export function summaryOf({ status, text }: Trouble): string {
  const error = errorIn(text) ?? parseJson(text);
  const said = cut((stringOf(error) || stringOf(objectOf(error).message) || text).replace(/\s+/g, " ").trim(), 500);
  if (status === undefined) return said;
  return `${status === 200 ? "No whole answer came" : `HTTP ${status}`}: ${said || "the body was empty."}`;
}

/** How many seconds the provider asks us to wait. Gemini says so in the body. */
export function retryAfterOf({ headers = {}, text }: Trouble): number | undefined {
  const [, delay] = /"retryDelay":\s*"(\d+(?:\.\d+)?)s"/.exec(text) ?? [];
  return retryAfter(headers) ?? (delay === undefined ? undefined : Number(delay));
}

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
