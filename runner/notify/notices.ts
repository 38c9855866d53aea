import { basename } from "node:path";
import type { Notice, Outbox, Pending } from "../../archive/outbox.ts";
import { LabError, messageOf } from "../../common/errors.ts";
import { printable } from "../../common/text.ts";
import { day } from "../../common/time.ts";
import { LeakGuard } from "../../secrets/leaks/guard.ts";
import type { TickTaskContext } from "../tick/task.ts";
import { type Delivery, deliverySeconds, runHook } from "./hook.ts";
import type { News } from "./news.ts";

/** More than this at once, and the older ones share a digest. */
const maxAtOnce = 10;
const maxInDigest = 20;
/** Slack advises at most 4,000 characters. */
const longest = 3500;

/** Cut only after the guard has seen it whole: half a secret is not recognised. */
function cleaned(guard: LeakGuard, text: string, most: number): string {
  const safe = [...printable(guard.redact(text, "notice"))];
  return safe.length > most ? `${safe.slice(0, most).join("")} […]` : safe.join("");
}

export async function queueNews(
  { settings, now }: TickTaskContext,
  outbox: Outbox,
  news: readonly News[],
): Promise<void> {
  const guard = new LeakGuard(settings);
  const timeOf = ({ happened }: News): number => (happened ? Date.parse(happened) : now.getTime());
  const past = news.filter(({ happened }) => happened).sort((a, b) => timeOf(b) - timeOf(a));
  const older = past.filter((each, at) => at >= maxAtOnce || now.getTime() - timeOf(each) > day);
  const digested = older.length > 1 ? older : [];
  const notices: (Notice & { covers?: string[] })[] = [];
  if (digested[0]) {
    const lines = digested.slice(0, maxInDigest).map(({ text }) => text);
    const text = [`${digested.length} earlier results, the newest first:`, ...lines, "All of them: lab status"];
    const covers = digested.map(({ key }) => key);
    notices.push({
      key: `digest/${digested[0].key}`,
      kind: "digest",
      text: cleaned(guard, text.join("\n"), longest),
      covers,
    });
  }
  for (const each of news.filter((one) => !digested.includes(one)).sort((a, b) => timeOf(a) - timeOf(b))) {
    const { key, kind, study, text, more } = each;
    const lines = await (more?.() ?? Promise.resolve([])).catch((error: unknown) => {
      if (error instanceof LabError) return [`Don't rely on it: ${error.message} See: lab verify`];
      throw error;
    });
    notices.push({ key, kind, study, text: cleaned(guard, [text, ...lines].filter(Boolean).join("\n"), longest) });
  }
  outbox.queue(notices);
}

/** Slack reads `<…>` as a mention or a link, and `&` as the start of an escape. */
function slackText(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** No error repeats the address, which is a secret. */
async function post(address: string, text: string, signal: AbortSignal): Promise<Delivery> {
  try {
    const response = await fetch(address, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ text: slackText(text), mrkdwn: false, unfurl_links: false, unfurl_media: false }),
      // A redirect drops the body, and its target would answer 200 to nothing.
      redirect: "manual",
      signal: AbortSignal.any([signal, AbortSignal.timeout(deliverySeconds * 1000)]),
    });
    const { ok, status } = response;
    const said = await response.text().catch(() => "");
    if (ok) return { said: "" };
    const code = /^\w{1,40}$/.test(said) ? ` (${said})` : "";
    return { error: `The webhook answered ${status}${code}.`, isDown: status !== 400 && status !== 413 };
  } catch (error) {
    const { name, cause } = error as { name?: string; cause?: { code?: string } };
    return { error: `The webhook could not be reached (${cause?.code ?? name ?? messageOf(error)}).`, isDown: true };
  }
}

/** Sends in order, and says what came of it. */
export async function send(
  { lab, settings, signal }: TickTaskContext,
  outbox: Outbox,
  notices: readonly Pending[],
): Promise<string> {
  const { command, webhook, webhook_env: variable = "" } = settings.notify ?? {};
  const address = (webhook ?? process.env[variable] ?? "").trim();
  const guard = new LeakGuard(settings);
  let sent = 0;
  const failure = { keys: [] as string[], error: "", isDown: false };
  for (const { key, kind, study = "", text: queued } of notices) {
    const log = (delivery: Delivery): void => {
      if ("said" in delivery) {
        outbox.delivered(key);
        sent++;
      } else if (!signal.aborted) Object.assign(failure, delivery).keys.push(key);
    };
    const text = cleaned(guard, `[${basename(lab)}] ${queued}`, longest + 300);
    if (signal.aborted) break;
    if (failure.isDown) failure.keys.push(key);
    else if (command) {
      const env = { LAB_EVENT: kind, LAB_STUDY: cleaned(guard, study, 100), LAB_TITLE: text.split("\n")[0] ?? "" };
      await runHook({ lab, command, key, input: `${text}\n`, env }, signal, log);
    } else if (/^https?:\/\//.test(address)) log(await post(address, text, signal));
    else log({ error: `The variable ${variable} holds no web address where the lab runs.`, isDown: true });
  }
  const line = `Notices sent: ${sent}.`;
  if (failure.keys.length === 0) return line;
  const error = cleaned(guard, failure.error, 300);
  outbox.failed(failure.keys, error);
  return `${line} Not delivered: ${failure.keys.length}; a tick will try again. ${error}`;
}
