// The gateway's route. A second container of the trial's image shares its loopback and listens there; each connection
// reaches the runner over an attached command. So it needs no network and no host path, takes nothing from the trial's
// limits, and is out of reach of a subject that kills processes.
import { Duplex } from "node:stream";
import { messageOf } from "../../../common/errors.ts";
import { Fault } from "../../fault.ts";
import type { Engine } from "./engine.ts";
import { patiently } from "./patience.ts";
import { converse, type Launched, launch, printMark } from "./streams.ts";

/** Below the range that Linux gives to outgoing connections. */
const port = 28417;
export const gatewayUrl = `http://127.0.0.1:${port}`;

/** Runs for each connection. A command's output can't end before the command, so it reports the byte count instead. */
const handler = `pipe=/dev/shm/$$
mkfifo $pipe.up $pipe.down $pipe.count || { echo "failed to make a pipe" >&4; exit; }
{ echo "sent $$" $(wc -c <$pipe.count) >&4; } >/dev/null &
exec 5<&0
tee $pipe.up <&5 >$pipe.count &
echo "open $$" >&4
cat $pipe.down
kill $! 2>/dev/null
rm -f $pipe.*`;

const perlListener = `use Socket;
socket(S, PF_INET, SOCK_STREAM, 0) && bind(S, sockaddr_in(${port}, INADDR_LOOPBACK)) && listen(S, 128) or die $!;
$SIG{CHLD} = "IGNORE";
while (1) {
  accept(C, S) or next;
  defined($child = fork) or die $!;
  if (!$child) {
    $SIG{CHLD} = "DEFAULT";
    setsockopt(C, Socket::IPPROTO_TCP, Socket::TCP_NODELAY, 1);
    open(STDIN, "<&C"); open(STDOUT, ">&C");
    exec @ARGV;
  }
  close C;
}`;

/** Debian's and Ubuntu's smallest images have perl, and Alpine has BusyBox, whose `-l` count is also its backlog. */
const listener = `exec 4>&1
for tool in cat mkfifo rm tee wc; do command -v $tool >/dev/null || { echo "lacks $tool"; exit; }; done
printf '%s\\n' "$1" >/dev/shm/handler
if perl -MSocket -e 1 2>/dev/null; then set -- perl -e "$2"
elif busybox nc --help 2>&1 | busybox grep -q -e '-e PROG'; then set -- busybox nc -${"l".repeat(64)} -p ${port} -e
else echo "lacks perl or busybox"; exit; fi
{ "$@" /bin/sh /dev/shm/handler; echo "failed to keep listening"; } &
while kill -0 $! && [ -z "$ready" ]; do
  for table in /proc/net/tcp /proc/net/tcp6; do
    [ -r $table ] && case $(cat $table) in *:${port.toString(16).toUpperCase()}\\ *) ready=yes ;; esac
  done
done
echo ready
(read -r _)
exit`;

export const tunnelCommand = ["/bin/sh", "-c", listener, "sh", handler, perlListener];

const relay = `${printMark}
read -r id || exit
exec 3</dev/shm/$id.up 4>/dev/shm/$id.down
cat <&3 4>&- &
cat >&4
exec 4>&-
wait`;

export interface Tunnel {
  /** Throws if the route has failed, since that outranks the crash that it caused. */
  check(): void;
  close(): void;
}

/** Starts a container that runs `tunnelCommand`. */
export async function openTunnel(engine: Engine, name: string, gateway: (connection: Duplex) => void): Promise<Tunnel> {
  const connections = new Map<string, Connection>();
  let spare: Connection | undefined;
  let failure: Fault | undefined;
  let settle = (): void => {};
  const settled = new Promise<void>((resolve) => {
    settle = resolve;
  });
  const close = (): void => {
    failure ??= new Fault("engine-failed", "The route to the model gateway is closed.");
    for (const connection of [spare, ...connections.values()]) connection?.destroy();
    socket?.destroy();
    settle();
  };
  const fail = (reason: string): void => {
    failure ??= new Fault("engine-failed", `The route to the model gateway failed: ${reason}`);
    close();
  };
  // One relay is always started ahead, so that a connection seldom waits for the engine.
  const prepare = (): Connection => new Connection(engine, name, fail);

  const hear = (line: string): void => {
    const [word, id = "", count] = line.split(" ");
    if (failure) return;
    if (word === "ready") {
      spare = prepare();
      settle();
    } else if (word === "open") {
      const connection = spare && !spare.destroyed ? spare : prepare();
      spare = prepare();
      connections.set(id, connection);
      connection.on("close", () => connections.delete(id)).join(id);
      gateway(connection);
    } else if (word === "sent") connections.get(id)?.expect(Number(count));
    else if (word === "lacks") {
      const message =
        `The image has no ${line.slice("lacks ".length)}, which the route to the model gateway needs. ` +
        "Add BusyBox to it, or perl and coreutils.";
      failure = new Fault("sandbox-failed", message);
      close();
    } else fail(`its listener ${line}.`);
  };
  let socket: Duplex | undefined;
  const talk = await converse(engine, name, hear);
  socket = talk.socket;
  void talk.closed.then((errors) => fail(`its container stopped. ${errors}`.trim()));
  await patiently("open the route to the model gateway", () => settled).catch((error: unknown) =>
    fail(messageOf(error)),
  );
  const check = (): void => {
    if (failure) throw failure;
  };
  if (failure) close();
  check();
  return { check, close };
}

/** One connection of the subject's, as the gateway sees it. */
class Connection extends Duplex {
  readonly #relay: Promise<Launched | undefined>;
  #socket: Duplex | undefined;
  #received = 0;
  #expected: number | undefined;

  constructor(engine: Engine, name: string, fail: (reason: string) => void) {
    super();
    const stdout = (chunk: Buffer): void => {
      this.#received += chunk.length;
      if (!this.push(chunk)) this.#socket?.pause();
      this.#endIfWhole();
    };
    this.#relay = launch(engine, name, { script: relay }, { stdout, stderr: () => {} }).then(
      (launched) => {
        this.#socket = launched.socket;
        void launched.closed.then(() => this.destroy());
        return launched;
      },
      (error: unknown) => void fail(messageOf(error)),
    );
  }

  join(id: string): void {
    this.write(`${id}\n`);
  }

  /** The subject has ended its side, after this many bytes. */
  expect(bytes: number): void {
    this.#expected = bytes;
    this.#endIfWhole();
  }

  #endIfWhole(): void {
    if (this.#received === this.#expected) this.push(null);
  }

  override _read(): void {
    this.#socket?.resume();
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    void this.#relay.then((launched) => launched?.socket.write(chunk, () => done()));
  }

  override _final(done: () => void): void {
    void this.#relay.then((launched) => launched?.socket.end(done));
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    // Ended and not cut, so that what the gateway wrote last still arrives.
    void this.#relay.then((launched) => launched?.socket.end(() => launched.socket.destroy()));
    done(error);
  }
}
