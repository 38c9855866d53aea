import { Outbox, type Pending } from "../../archive/notices/outbox.ts";
import { alone } from "../../workspace/storage/alone.ts";
import { isRetryDue } from "../outbound/hook.ts";
import type { Chore } from "./chore.ts";

/** When one is due, all go, so that they arrive in order. */
function toSend({ pending }: Outbox, now: Date): Pending[] {
  const notices = [...pending.values()];
  return notices.some(({ failures }) => isRetryDue(failures, now)) ? notices : [];
}

export const notify: Chore = {
  async due(moment) {
    if (!moment.settings.notify) return undefined;
    const outbox = new Outbox(moment.lab);
    if (toSend(outbox, moment.now).length > 0) return "a notice waits to be delivered";
    const { newsOf } = await import("../outbound/news.ts");
    return (await newsOf(moment, outbox)).length > 0 ? "there is news" : undefined;
  },
  async run(moment) {
    const [{ newsOf }, { queueNews, send }] = await Promise.all([
      import("../outbound/news.ts"),
      import("../outbound/notices.ts"),
    ]);
    const did = await alone(moment.lab, "notices", async () => {
      const outbox = new Outbox(moment.lab);
      await queueNews(moment, outbox, await newsOf(moment, outbox));
      return send(moment, outbox, toSend(outbox, moment.now));
    });
    return did ?? "Another process is sending the notices.";
  },
};
