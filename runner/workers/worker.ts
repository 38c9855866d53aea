import { once } from "node:events";
import pLimit from "p-limit";
import { addDollars } from "../../models/price.ts";
import { InputError, messageOf } from "../../workspace/errors.ts";
import { type Lab, settingsFile } from "../../workspace/lab.ts";
import { readSettings } from "../../workspace/settings/settings.ts";
import { sweep } from "../due.ts";
import type { RunOptions } from "../shift.ts";
import { beatsASecond, Line } from "./line.ts";
import type { Answer, Peer } from "./peer.ts";
import type { Assignment, Owed, ToWorker } from "./requests.ts";
import { Station } from "./station.ts";

export interface Served {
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
  const stations = new Map<Peer, Station>();
  const closing = new Set<Promise<void>>();
  const owed = new Map<string, Set<Owed>>();
  const seats = pLimit(jobs);
  const said = new Map<string, string>();
  let blocks = 0;

  const sayIfNew = (topic: string, text: string): void => {
    if (said.get(topic) !== text) say(text);
    said.set(topic, text);
  };
  const leave = async (runner: Peer): Promise<void> => {
    const closed = stations.get(runner)?.close();
    stations.delete(runner);
    if (!closed) return;
    const done = closed.catch((error: unknown) => say(`Could not clear up: ${messageOf(error)}`));
    closing.add(done);
    await done;
    closing.delete(done);
  };
  const stationFor = (runner: Peer, assignment: Assignment): Station => {
    const { study, account, protocol, stage } = assignment;
    const known = stations.get(runner);
    if (known?.assignment.protocol === protocol && known.assignment.stage === stage) return known;
    void leave(runner);
    const tab = owed.get(account) ?? new Set();
    owed.set(account, tab);
    const station = new Station(lab, runner, assignment, tab, say);
    stations.set(runner, station);
    say(`Asked for stage "${stage}" of "${study}".`);
    return station;
  };

  const take = async (runner: Peer, body: unknown, wanted: AbortSignal): Promise<unknown> => {
    const request = body as ToWorker;
    if (request.kind === "leave") return leave(runner);
    if (request.kind === "turned-away")
      return sayIfNew("refusal", `Turned away from "${request.study}". ${request.why}`);
    signal.throwIfAborted();
    const station = stationFor(runner, request.assignment);
    if (request.kind === "survey") return station.survey();
    return seats(async () => {
      wanted.throwIfAborted();
      if (stations.get(runner) !== station) throw new Error("it was told to stop");
      const report = await station.run(request.errand, wanted);
      said.delete("refusal");
      blocks++;
      return report;
    });
  };
  // A worker that is stopping has not failed: the runner is about to hear its goodbye.
  const answer: Answer = (runner, body, wanted) =>
    take(runner, body, wanted).finally(() => (signal.aborted && !wanted.aborted ? once(wanted, "abort") : undefined));
  const changed = (): void => {
    for (const runner of stations.keys()) if (runner.gone.aborted) void leave(runner);
    const { address, trouble = "it does not answer" } = line.server;
    if (line.isUp) sayIfNew("server", `Worker ${line.id} is waiting for trials at ${address}, ${jobs} at a time.`);
    else if (line.beats > 3 * beatsASecond) sayIfNew("server", `Still trying to reach ${address}: ${trouble}.`);
  };
  const line: Line = new Line(workers, { side: "workers", jobs, answer, changed });

  if (!signal.aborted) await once(signal, "abort");
  await Promise.all([...[...stations.keys()].map(leave), ...closing]);
  await line.close();
  const spends = [...owed.values()].flatMap((tab) => [...tab]);
  return { worker: line.id, blocks, unreported: spends.reduce((sum, { dollars }) => addDollars(sum, dollars), 0) };
}
