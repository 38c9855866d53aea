import { messageOf } from "../../../common/errors.ts";

/** The requests that are open between two parties, as one of them sees it. */
interface Open {
  /** The number of its latest request. */
  asked: number;
  /** Its own requests whose replies it still wants. */
  awaits: number[];
  /** The other's requests that it is working on. */
  works: number[];
}

export interface Beat {
  from: string;
  about: { host: string; version: string; jobs: number };
  /** By peer. */
  open: Record<string, Open>;
  leaves?: true;
}

type Reply = { replies: number; body?: unknown; failed?: string };
type Letter = { asks: number; body: unknown } | Reply;
export type Message = Letter & { from: string };

/** `signal` aborts once the reply is no longer wanted. */
export type PeerReply = (peer: Peer, body: unknown, signal: AbortSignal) => Promise<unknown>;

/** A request will get no reply. */
export class Unanswered extends Error {}

/** A request is sent again when the peer has shown no sign of it for this many beats. It fails after the last. */
const resends = [3, 7, 15, 31];
const maxMisses = 63;

/** Never repeated in a process, so that a late reply can't pass for that of a later request. */
let requests = 0;

interface Asked {
  body: unknown;
  misses: number;
  isSending: boolean;
  settle(outcome: Reply | Error): void;
}

interface Taken {
  stop: AbortController;
  isBusy: boolean;
  reply?: Reply;
}

/**
 * Requests to and from one party, over queues that may lose, repeat or delay a message. Each beat lists what is open,
 * so what is missing is sent again, and what is no longer wanted is stopped. A request is settled once.
 */
export class Peer {
  readonly id: string;
  /** Unknown until its first beat. */
  about: Beat["about"] | undefined;
  silence = 0;
  readonly #gone = new AbortController();
  readonly #send: (letter: Letter) => Promise<void>;
  readonly #answer: PeerReply;
  readonly #asked = new Map<number, Asked>();
  readonly #taken = new Map<number, Taken>();
  #theirs: Open = { asked: 0, awaits: [], works: [] };

  constructor(id: string, send: (letter: Letter) => Promise<void>, answer: PeerReply) {
    this.id = id;
    this.#send = send;
    this.#answer = answer;
  }

  get gone(): AbortSignal {
    return this.#gone.signal;
  }

  /** Rejects with `Unanswered`, or with the signal's reason. */
  async ask(body: unknown, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    this.gone.throwIfAborted();
    const number = ++requests;
    return new Promise((resolve, reject) => {
      const abort = (): void => finish(() => reject(signal?.reason));
      const finish = (settle: () => void): void => {
        this.#asked.delete(number);
        signal?.removeEventListener("abort", abort);
        settle();
      };
      const settle = (outcome: Reply | Error): void =>
        finish(() => {
          if (outcome instanceof Error) reject(outcome);
          else if (outcome.failed === undefined) resolve(outcome.body);
          else reject(new Unanswered(`failed: ${outcome.failed}`));
        });
      const asked: Asked = { body, misses: 0, isSending: false, settle };
      signal?.addEventListener("abort", abort);
      this.#asked.set(number, asked);
      void this.#request(number, asked);
    });
  }

  take(letter: Letter): void {
    if ("replies" in letter) this.#asked.get(letter.replies)?.settle(letter);
    else if (this.#isWanted(letter.asks)) void this.#reply(letter.asks, letter.body);
  }

  open(): Open {
    const works = [...this.#taken].flatMap(([number, { isBusy }]) => (isBusy ? [number] : []));
    return { asked: requests, awaits: [...this.#asked.keys()], works };
  }

  /** A peer that has given this party up, or has not met it yet, lists nothing. */
  hear(theirs: Open = { asked: this.#theirs.asked, awaits: [], works: [] }): void {
    this.silence = 0;
    this.#theirs = theirs;
    for (const [number, { stop }] of this.#taken) {
      if (this.#isWanted(number)) continue;
      this.#taken.delete(number);
      stop.abort(new Unanswered("no longer wants it"));
    }
    for (const [number, asked] of this.#asked) {
      if (asked.isSending || theirs.works.includes(number)) continue;
      if (resends.includes(++asked.misses)) void this.#request(number, asked);
      if (asked.misses === maxMisses) asked.settle(new Unanswered("is there, but messages don't get through"));
    }
  }

  /** `how` ends a sentence about the peer. */
  lose(how: string): void {
    const error = new Unanswered(how);
    this.#gone.abort(error);
    for (const { settle } of this.#asked.values()) settle(error);
    for (const { stop } of this.#taken.values()) stop.abort(error);
  }

  #isWanted(number: number): boolean {
    return number > this.#theirs.asked || this.#theirs.awaits.includes(number);
  }

  async #request(number: number, asked: Asked): Promise<void> {
    asked.isSending = true;
    await this.#send({ asks: number, body: asked.body });
    asked.isSending = false;
  }

  async #reply(number: number, body: unknown): Promise<void> {
    const taken = this.#taken.get(number) ?? { stop: new AbortController(), isBusy: false };
    if (taken.isBusy) return;
    this.#taken.set(number, taken);
    taken.isBusy = true;
    taken.reply ??= await this.#answer(this, body, taken.stop.signal).then(
      (answer): Reply => ({ replies: number, body: answer }),
      (error: unknown): Reply => ({ replies: number, failed: messageOf(error) }),
    );
    if (!taken.stop.signal.aborted) await this.#send(taken.reply);
    taken.isBusy = false;
  }
}
