import { Outbox, type Pending } from "../../../archive/outbox.ts";
import { alone } from "../../../lab/storage/alone.ts";
import { isRetryDue } from "../../notify/hook.ts";
import type { TickTask } from "../task.ts";

/** When one is due, all go, so that they arrive in order. */
function toSend({ pending }: Outbox, now: Date): Pending[] {
  const notices = [...pending.values()];
  return notices.some(({ failures }) => isRetryDue(failures, now)) ? notices : [];
}

export const notify: TickTask = {
  async due(context) {
    if (!context.settings.notify) return undefined;
    const outbox = new Outbox(context.lab);
    if (toSend(outbox, context.now).length > 0) return "a notice waits to be delivered";
    const { readNews } = await import("../../notify/news.ts");
    return (await readNews(context, outbox)).length > 0 ? "there is news" : undefined;
  },
  async run(context) {
    const [{ readNews }, { queueNews, send }] = await Promise.all([
      import("../../notify/news.ts"),
      import("../../notify/notices.ts"),
    ]);
    const did = await alone(context.lab, "notices", async () => {
      const outbox = new Outbox(context.lab);
      await queueNews(context, outbox, await readNews(context, outbox));
      return send(context, outbox, toSend(outbox, context.now));
    });
    return did ?? "Another process is sending the notices.";
  },
};
