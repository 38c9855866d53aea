import { connect, isIP, type Socket } from "node:net";
import { connect as connectSecurely } from "node:tls";
import { Queue, Worker } from "bullmq";
import { AbstractConnector, Redis, type RedisOptions } from "ioredis";
import { ApparatusError, causeOf } from "../../../common/errors.ts";
import type { WorkerSettings } from "../../../lab/settings/workers.ts";

const prefix = "lab";
const retryMilliseconds = 250;

interface Listener {
  /** Names the BullMQ queue that it reads. */
  id: string;
  channel: string;
  delivered(message: unknown): void;
  heard(text: string): void;
}

/** The Valkey or Redis server: a BullMQ queue for each party, and channels for what all may hear. It may lose either. */
export class Server {
  /** For messages. It holds no password. */
  readonly address: string;
  /** The latest error of a connection or a queue. */
  trouble: string | undefined;
  readonly #listener: Listener;
  readonly #password: string | undefined;
  readonly #database: number;
  readonly #main: Redis;
  // Connections of their own, so that a large message does not make its sender seem dead.
  readonly #publisher: Redis;
  readonly #subscriber: Redis;
  readonly #queues = new Map<string, Queue>();
  #inbox: Worker | undefined;
  /** ioredis goes on in database 0 when the server refuses the one that was asked for. */
  #hasDatabase = true;

  constructor(settings: WorkerSettings, listener: Listener) {
    const { url, password_env: variable } = typeof settings === "string" ? { url: settings } : settings;
    const options = optionsFor(new URL(url), variable);
    this.address = url;
    this.#listener = listener;
    this.#password = options.password;
    this.#database = options.db ?? 0;
    const prompt = { ...options, socketTimeout: 10_000, autoResendUnfulfilledCommands: false };
    this.#main = new Redis(options).on("error", this.#note);
    this.#publisher = new Redis(prompt).on("error", this.#note);
    this.#subscriber = new Redis({ ...prompt, autoResubscribe: false }).on("error", this.#note);

    this.#subscriber.on("message", (_channel, text) => listener.heard(text));
    this.#subscriber.on("ready", () => this.#subscriber.subscribe(this.#channel(listener.channel)).catch(this.#note));
    this.#main.on("connect", () => {
      this.#hasDatabase = true;
    });
    this.#main.on("error", (error) => {
      this.#hasDatabase &&= Object(error).command?.name !== "select";
    });
    this.#main.on("ready", () => {
      if (this.#inbox || !this.#hasDatabase) return;
      const read = { ...this.#shared(), concurrency: 16, drainDelay: 2, runRetryDelay: retryMilliseconds };
      this.#inbox = new Worker(listener.id, async ({ data }) => listener.delivered(data), read).on("error", this.#note);
    });
  }

  get isConnected(): boolean {
    return (
      this.#hasDatabase && [this.#main, this.#publisher, this.#subscriber].every(({ status }) => status === "ready")
    );
  }

  async send(to: string, message: unknown): Promise<void> {
    if (!this.isConnected) return;
    await this.#queue(to).add("message", message, { removeOnComplete: true, removeOnFail: true }).catch(this.#note);
  }

  /** Resolves to true once the server has taken the text, and has handed over all that was said before. */
  async announce(channel: string, text: string): Promise<boolean> {
    if (!this.isConnected) return false;
    const said = Promise.all([this.#publisher.publish(this.#channel(channel), text), this.#subscriber.ping()]);
    return (await said.catch(this.#note)) !== undefined;
  }

  /** Removes the queue of a party that has gone. If it comes back, the next message makes a new one. */
  async forget(id: string): Promise<void> {
    if (!this.isConnected) return;
    const queue = this.#queue(id);
    this.#queues.delete(id);
    const removed = queue.drain().then(() => this.#main.del(...Object.values(queue.keys)));
    await removed.finally(() => queue.close()).catch(this.#note);
  }

  async stopReading(): Promise<void> {
    await this.#inbox?.close(true);
    await this.forget(this.#listener.id);
  }

  disconnect(): void {
    void this.#inbox?.close(true);
    for (const connection of [this.#main, this.#publisher, this.#subscriber]) connection.disconnect();
  }

  /** Unlike keys, channels are shared by all of a server's databases. */
  #channel(name: string): string {
    return `${prefix}:${this.#database}:${name}`;
  }

  /** BullMQ's check of the server warns on the console of settings that could lose a job, which does no harm here. */
  #shared(): { connection: Redis; prefix: string; skipVersionCheck: true } {
    return { connection: this.#main, prefix, skipVersionCheck: true };
  }

  #queue(id: string): Queue {
    const queue = this.#queues.get(id) ?? new Queue(id, this.#shared()).on("error", this.#note);
    this.#queues.set(id, queue);
    return queue;
  }

  readonly #note = (error: unknown): undefined => {
    const text = causeOf(error);
    // Some servers quote a command that they refuse, arguments and all.
    this.trouble = (this.#password ? text.replaceAll(this.#password, "[password]") : text).trim().replace(/\.$/, "");
  };
}

function optionsFor(url: URL, variable: string | undefined): RedisOptions {
  const password = variable && process.env[variable];
  if (variable && !password) {
    const message = `The workers' server takes its password from ${variable}, which is not set.`;
    throw new ApparatusError({ code: "no-key", message, hint: `Set ${variable} where this command runs.` });
  }
  const host = url.hostname.replace(/^\[|\]$/g, "");
  return {
    host,
    port: Number(url.port || 6379),
    db: Number(url.pathname.slice(1)),
    username: decodeURIComponent(url.username) || undefined,
    password,
    tls: /^(rediss|valkeys):$/.test(url.protocol) ? {} : undefined,
    Connector,
    protocol: 2,
    maxRetriesPerRequest: null,
    retryStrategy: () => retryMilliseconds,
    connectTimeout: 3000,
    keepAlive: 5000,
  };
}

/** ioredis listens for one error of a socket. A TLS socket can report several, and the next would end the process. */
class Connector extends AbstractConnector {
  readonly #options: RedisOptions;

  constructor(options: unknown) {
    super(100);
    this.#options = options as RedisOptions;
  }

  async connect(): Promise<Socket> {
    const { host = "", port = 0, tls } = this.#options;
    this.connecting = true;
    this.stream = tls
      ? connectSecurely({ host, port, servername: isIP(host) ? undefined : host })
      : connect({ host, port });
    return this.stream.on("error", (error) => {
      this.firstError ??= error;
    });
  }
}
