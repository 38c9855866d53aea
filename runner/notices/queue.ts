import { type Notice, Outbox } from "../../archive/notices/outbox.ts";
import type { Lab } from "../../workspace/lab.ts";
import type { Settings } from "../../workspace/settings/settings.ts";

/** For what no log shows by itself. A key that was queued before is ignored. */
export function queueNotice(lab: Lab, settings: Settings, notice: Notice): void {
  if (settings.notify) new Outbox(lab).queue([notice]);
}
