import type { Digest } from "../../lab/storage/digest.ts";
import type { Handoff } from "./handoffs.ts";

/** What the tracker has yet to hear of a task, and the attempts to tell it. */
interface Unfiled {
  event: "opened" | "withdrawn";
  of: Digest;
  failures: { at: string; error: string }[];
}

export function unfiled({ status, ticket, history }: Handoff): Unfiled | undefined {
  const last = history.findLast(({ type }) => type === "opened" || type === "withdrawn");
  if (!last || history.some((event) => event.type === "filed" && event.of === last.hash)) return undefined;
  // A task that was settled before any tracker had it is no news.
  if (status === "withdrawn" ? ticket === undefined : status === "declined" || status === "shipped") return undefined;
  const failures = history.flatMap((event) =>
    event.type === "filing-failed" && event.of === last.hash ? [event] : [],
  );
  return { event: status === "withdrawn" ? "withdrawn" : "opened", of: last.hash, failures };
}
