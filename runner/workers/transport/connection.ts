import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../common/errors.ts";
import type { WorkerSettings } from "../../../lab/settings/workers.ts";
import { type Beat, type Message, Peer, type PeerReply } from "./peer.ts";
import { Server } from "./server.ts";

// Time is counted in beats, so that a machine that stood still, or whose clock jumped, gives nobody up.
export const beatsASecond = 2;
/** A peer has gone if it is silent for this many beats that the server took. */
const silentBeats = 5 * beatsASecond;
/** All have gone if the server takes none for this long. */
const lostBeats = 20 * beatsASecond;

export const version: string = JSON.parse(
  readFileSync(new URL("../../../../package.json", import.meta.url), "utf8"),
).version;

interface Party {
  side: "runners" | "workers";
  /** The most blocks that it runs at once. */
  jobs: number;
  answer: PeerReply;
  /** After each beat, and when a peer has come or gone. */
  changed(): void;
}

/** A runner's or a worker's end of the server: it says that it is there, and knows who is on the other side. */
export class Connection {
  readonly id = randomBytes(4).toString("hex");
  readonly peers = new Map<string, Peer>();
  readonly server: Server;
  beats = 0;
  readonly #party: Party;
  readonly #timer: NodeJS.Timeout;
  #lastTaken: number | undefined;
  #isClosed = false;

  constructor(settings: WorkerSettings, party: Party) {
    this.#party = party;
    this.server = new Server(settings, {
      id: this.id,
      channel: party.side,
      delivered: (message) => this.#peer((message as Message).from)?.take(message as Message),
      heard: (text) => this.#hear(text),
    });
    this.#timer = setInterval(() => void this.#beat(), 1000 / beatsASecond);
  }

  get isUp(): boolean {
    return this.#lastTaken !== undefined && this.beats - this.#lastTaken <= 2 * beatsASecond;
  }

  /** Says goodbye, but does not wait long for a server that is down. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearInterval(this.#timer);
    for (const peer of this.peers.values()) peer.lose("is no longer listened to");
    const left = this.#announce(true).then(() => this.server.stopReading());
    await Promise.race([left, sleep(1000, undefined, { ref: false })]);
    this.server.disconnect();
  }

  async #beat(): Promise<void> {
    const beat = ++this.beats;
    if (beat - (this.#lastTaken ?? beat) > lostBeats) {
      for (const peer of this.peers.values()) this.#drop(peer, "can't be reached without the server");
    }
    this.#party.changed();
    if (!(await this.#announce()) || this.#isClosed) return;
    // Beats that were held up arrive together, and a peer's may be just behind them.
    const isFresh = beat === this.beats;
    this.#lastTaken = this.beats;
    for (const peer of isFresh ? this.peers.values() : []) {
      if (++peer.silence > silentBeats) this.#drop(peer, "has gone silent");
    }
  }

  #announce(leaves?: true): Promise<boolean> {
    const { side, jobs } = this.#party;
    const open = Object.fromEntries([...this.peers].map(([id, peer]) => [id, peer.open()]));
    const beat: Beat = { from: this.id, about: { host: hostname(), version, jobs }, open, leaves };
    return this.server.announce(side === "runners" ? "workers" : "runners", JSON.stringify(beat));
  }

  #hear(text: string): void {
    try {
      const { from, about, open, leaves }: Beat = JSON.parse(text);
      const peer = this.#peer(from);
      if (peer && leaves) this.#drop(peer, "has left");
      if (!peer || leaves) return;
      const isNew = !peer.about;
      peer.about = { host: String(about.host), version: String(about.version), jobs: Math.max(1, about.jobs | 0) };
      peer.hear(open[this.id]);
      if (!isNew) return;
      void this.#announce();
      this.#party.changed();
    } catch (error) {
      this.server.trouble = `something that is no lab speaks on its channel (${messageOf(error)})`;
    }
  }

  #peer(id: string): Peer | undefined {
    if (this.#isClosed || !/^[0-9a-f]{8}$/.test(id)) return undefined;
    const known = this.peers.get(id);
    if (known) return known;
    const peer = new Peer(id, (message) => this.server.send(id, { ...message, from: this.id }), this.#party.answer);
    setMaxListeners(0, peer.gone);
    this.peers.set(id, peer);
    return peer;
  }

  #drop(peer: Peer, how: string): void {
    this.peers.delete(peer.id);
    peer.lose(how);
    void this.server.forget(peer.id);
    this.#party.changed();
  }
}
