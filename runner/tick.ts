import { join } from "node:path";
import { type Handover, lastTick, type Stall, type TickEvent, tickLog, ticksFolder } from "../archive/ticks.ts";
import type { Status } from "../studies/status.ts";
import { ApparatusError, messageOf } from "../workspace/errors.ts";
import type { Lab } from "../workspace/lab.ts";
import { readSettings } from "../workspace/settings/settings.ts";
import { tryLease } from "../workspace/storage/lock.ts";
import type { Chore, Moment } from "./chores/chore.ts";
import { draft } from "./chores/draft.ts";
import { field } from "./chores/field.ts";
import { followUp } from "./chores/follow-up.ts";
import { grow } from "./chores/grow.ts";
import { handOff } from "./chores/hand-off.ts";
import { mine } from "./chores/mine.ts";
import { notify } from "./chores/notify.ts";
import { dueStudies, type Failure, failureOf, sweep, type Turn, takeTurn } from "./ticks/due.ts";
import { handOver } from "./ticks/stall.ts";
import type { RunOptions } from "./turn/context.ts";

export type ChoreResult = { chore: string; why: string } & ({ did: string } | Failure);

export interface Tick {
  studies: Turn[];
  chores: ChoreResult[];
  stall: Stall | null;
}

interface Ticking extends RunOptions {
  lab: Lab;
  /** The milliseconds that are left. */
  left(): number;
  log(event: TickEvent): void;
}

/** After this a tick starts no trial, so that it is over before the next one is due. */
const tickMinutes = 25;
/** What a chore gets however late it starts: slow studies must not keep results from being told. */
const leastChoreMinutes = 2;

/** What follows from a verdict or a release, which is never put off. */
const upkeep = { "follow-up": followUp, "hand-off": handOff, field };
/** In order of priority. */
const search = { draft, mine, grow };

const reasons: Record<Status["state"], string> = {
  ended: "It has ended, and its findings are not written.",
  "under-way": "It is under way.",
  registered: "It is the oldest study that has not started.",
  paused: "It is paused, and the cause may have passed.",
  damaged: "It is damaged, unless it has been restored.",
};

/** One main step: a study, else an idea turned into one, else the search for ideas. One that is stuck does not count. */
export async function tick(lab: Lab, options: RunOptions, minutes = tickMinutes): Promise<Tick> {
  const deadline = performance.now() + minutes * 60_000;
  const { before, log } = openLog(lab, options.say);
  const ticking: Ticking = { ...options, lab, log, left: () => deadline - performance.now() };
  await sweep(lab, options.say);
  const due = await dueStudies(lab, before?.yielded);
  const done: Tick = { studies: await advanceOne(ticking, due), chores: [], stall: before?.stall ?? null };

  const release = tryLease(join(ticksFolder(lab), ".lease"));
  // Another tick is at the chores.
  if (!release) return done;
  try {
    const moment = await doChores(ticking, done);
    if (options.signal.aborted) return done;
    const handover = handOver({ ...done, due, before, moment });
    if (moment) done.chores.push(...(await runChore(ticking, moment, "notify", notify)));
    log({ type: "ticked", idle: done.studies.length + done.chores.length === 0 || undefined, ...handover });
    return { ...done, stall: handover.stall };
  } finally {
    release();
  }
}

async function advanceOne(ticking: Ticking, due: readonly Status[]): Promise<Turn[]> {
  const { lab, log, signal } = ticking;
  const isLate = (): boolean => ticking.left() < 0;
  const turns: Turn[] = [];
  for (const { study, state } of due) {
    log({ type: "chose", step: `study ${study}`, why: reasons[state] });
    const turn = await takeTurn(lab, study, { ...ticking, isLate });
    log({ type: "did", step: `study ${study}`, result: turn.verdict ?? turn.state });
    turns.push(turn);
    if (turn.state === "ended" || turn.state === "yielded" || signal.aborted || isLate()) break;
  }
  return turns;
}

/** Adds to `chores`, and gives what they were done under: nothing if the settings can't be read. */
async function doChores(ticking: Ticking, { studies, chores }: Tick): Promise<Moment | undefined> {
  let moment: Moment;
  try {
    moment = { lab: ticking.lab, settings: readSettings(ticking.lab), now: new Date() };
  } catch (error) {
    chores.push({ chore: "settings", why: "Every chore needs them.", ...failureOf(error) });
    return undefined;
  }
  for (const [name, chore] of Object.entries(upkeep)) chores.push(...(await runChore(ticking, moment, name, chore)));
  for (const [name, chore] of Object.entries(searchAfter(studies.at(-1)))) {
    const results = await runChore(ticking, moment, name, chore);
    chores.push(...results);
    if (results.some((result) => "did" in result)) break;
  }
  return moment;
}

/** A study that moved was the tick's main step. But it may take days, and transcripts are deleted as they age. */
function searchAfter(turn: Turn | undefined): Record<string, Chore> {
  if (turn?.state === "ended") return {};
  return turn?.state === "yielded" ? { mine } : search;
}

/** Empty if the chore was not due. */
async function runChore(
  { log, say, signal, left }: Ticking,
  moment: Moment,
  step: string,
  chore: Chore,
): Promise<ChoreResult[]> {
  let why = "It may be due.";
  try {
    const reason = signal.aborted ? undefined : await chore.due(moment);
    if (reason === undefined) return [];
    why = reason;
    log({ type: "chose", step, why });
    const timeout = AbortSignal.timeout(Math.ceil(Math.max(left(), leastChoreMinutes * 60_000)));
    const did = await chore
      .run({ ...moment, say, signal: AbortSignal.any([signal, timeout]) })
      .catch((error: unknown) => {
        if (!timeout.aborted) throw error;
        throw new ApparatusError({
          code: "out-of-time",
          message: "The tick's time was up.",
          hint: "The next one tries again.",
        });
      });
    log({ type: "did", step, result: did });
    return [{ chore: step, why, did }];
  } catch (error) {
    if (signal.aborted) return [{ chore: step, why, did: "Stopped. The next tick goes on from there." }];
    const failure = failureOf(error);
    log({ type: "did", step, result: `Failed: ${failure.problem.message}` });
    return [{ chore: step, why, ...failure }];
  }
}

/** The ticks' own log. A night's work matters more than it does, so its troubles are only said. */
function openLog(lab: Lab, say: RunOptions["say"]): { before?: Handover; log(event: TickEvent): void } {
  const log = tickLog(lab, new Date());
  let said: string | undefined;
  const trying = <T>(work: () => T): T | undefined => {
    try {
      return work();
    } catch (error) {
      const line = `The log of ticks, ${log.file}, can't be kept: ${messageOf(error)}`;
      if (line !== said) say(line);
      said = line;
      return undefined;
    }
  };
  return { before: trying(() => lastTick(lab).handover), log: (event) => trying(() => log.append(() => [event])) };
}
