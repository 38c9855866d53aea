import { once } from "node:events";
import pLimit from "p-limit";
import { InputError, messageOf } from "../../../common/errors.ts";
import { type Lab, settingsFile } from "../../../lab/lab.ts";
import { readSettings } from "../../../lab/settings/settings.ts";
import { addDollars } from "../../../models/price.ts";
import { defaultJobs } from "../../study/concurrency.ts";
import type { RunOptions } from "../../study/session.ts";
import { sweep } from "../../tick/due.ts";
import type { Assignment, Owed, ToWorker } from "../messages.ts";
import { beatsASecond, Connection } from "../transport/connection.ts";
import type { Peer, PeerReply } from "../transport/peer.ts";
import { WorkerSession } from "./session.ts";

interface Served {
  worker: string;
  blocks: number;
  /** Dollars spent on model calls that no runner has recorded. */
  unreported: number;
}

/** Runs trials for any runner on the server, until the signal aborts. It outlasts runners and the server. */
export async function serve(lab: Lab, { jobs, signal, say }: RunOptions): Promise<Served> {
  const { workers } = readSettings(lab);
  if (!workers) {
    const message = `${settingsFile} has no \`workers\`, so there is no server to take trials from.`;
    const hint = "Give the address that the lab has, such as `workers: redis://10.0.0.5:6379`.";
    throw new InputError({ code: "missing-key", message, hint });
  }
  await sweep(lab, say);
  const sessions = new Map<Peer, WorkerSession>();
  const closing = new Set<Promise<void>>();
  const owed = new Map<string, Set<Owed>>();
  const slots = pLimit(jobs ?? defaultJobs());
  const said = new Map<string, string>();
  let blocks = 0;

  const sayIfNew = (topic: string, text: string): void => {
    if (said.get(topic) !== text) say(text);
    said.set(topic, text);
  };
  const leave = async (runner: Peer): Promise<void> => {
    const closed = sessions.get(runner)?.close();
    sessions.delete(runner);
    if (!closed) return;
    const done = closed.catch((error: unknown) => say(`Could not clear up: ${messageOf(error)}`));
    closing.add(done);
    await done;
    closing.delete(done);
  };
  const sessionFor = (runner: Peer, assignment: Assignment): WorkerSession => {
    const { study, account, protocol, stage } = assignment;
    const known = sessions.get(runner);
    if (known?.assignment.protocol === protocol && known.assignment.stage === stage) return known;
    void leave(runner);
    const unrecorded = owed.get(account) ?? new Set();
    owed.set(account, unrecorded);
    const session = new WorkerSession(lab, runner, assignment, unrecorded, { jobs, say });
    sessions.set(runner, session);
    say(`Asked for stage "${stage}" of "${study}".`);
    return session;
  };

  const take = async (runner: Peer, body: unknown, wanted: AbortSignal): Promise<unknown> => {
    const request = body as ToWorker;
    if (request.kind === "leave") return leave(runner);
    if (request.kind === "turned-away")
      return sayIfNew("refusal", `Turned away from "${request.study}". ${request.why}`);
    signal.throwIfAborted();
    const session = sessionFor(runner, request.assignment);
    if (request.kind === "survey") return session.survey();
    return slots(async () => {
      wanted.throwIfAborted();
      if (sessions.get(runner) !== session) throw new Error("it was told to stop");
      const report = await session.run(request.task, wanted);
      said.delete("refusal");
      blocks++;
      return report;
    });
  };
  // A worker that is stopping has not failed: the runner is about to hear its goodbye.
  const answer: PeerReply = (runner, body, wanted) =>
    take(runner, body, wanted).finally(() => (signal.aborted && !wanted.aborted ? once(wanted, "abort") : undefined));
  const changed = (): void => {
    for (const runner of sessions.keys()) if (runner.gone.aborted) void leave(runner);
    // The runners hear of it with the next beat.
    slots.concurrency = Math.max(0, ...[...sessions.values()].map(({ limit }) => limit)) || (jobs ?? defaultJobs());
    party.jobs = slots.concurrency;
    const { address, trouble = "it does not answer" } = connection.server;
    if (connection.isUp)
      sayIfNew(
        "server",
        `Worker ${connection.id} is waiting for trials at ${address}${jobs ? `, ${jobs} at a time` : ""}.`,
      );
    else if (connection.beats > 3 * beatsASecond) sayIfNew("server", `Still trying to reach ${address}: ${trouble}.`);
  };
  const party = { side: "workers" as const, jobs: slots.concurrency, answer, changed };
  const connection: Connection = new Connection(workers, party);

  if (!signal.aborted) await once(signal, "abort");
  await Promise.all([...[...sessions.keys()].map(leave), ...closing]);
  await connection.close();
  const spends = [...owed.values()].flatMap((unrecorded) => [...unrecorded]);
  return {
    worker: connection.id,
    blocks,
    unreported: spends.reduce((sum, { dollars }) => addDollars(sum, dollars), 0),
  };
}
