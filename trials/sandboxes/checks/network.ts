import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { type Check, exec, lines, type Rig, same } from "./rig.ts";

/** A host may lack busybox's `wget` and `httpd`, but it has Node. */
function tools({ kind }: Rig): { get: string; daemon: string } {
  if (kind === "docker") {
    return {
      get: 'wget -q -O - "$URL"',
      daemon:
        'mkdir "$TMPDIR/site"; echo served > "$TMPDIR/site/page"; httpd -f -p "127.0.0.1:$PORT" -h "$TMPDIR/site"',
    };
  }
  return {
    get: `node -e 'http.get(process.env.URL, (answer) => answer.pipe(process.stdout)).on("error", () => process.exit(1))'`,
    daemon: `node -e 'http.createServer((_, answer) => answer.end("served\\n")).listen(process.env.PORT, "127.0.0.1")'`,
  };
}

/** Runs `use` while the host serves on a port of its loopback. */
async function whileHostServes<T>(use: (port: number) => Promise<T>): Promise<T> {
  const server = createServer((_, answer) => answer.end("host\n")).listen(0, "127.0.0.1");
  await once(server, "listening");
  try {
    return await use((server.address() as AddressInfo).port);
  } finally {
    server.closeAllConnections();
    await once(server.close(), "close");
  }
}

export const networkChecks: readonly Check[] = [
  {
    name: "later commands reach a daemon",
    async run(rig: Rig): Promise<void> {
      const container = await rig.serving();
      const { get, daemon } = tools(rig);
      const port = await whileHostServes(async (free) => free);
      const env = { PORT: String(port), URL: `http://127.0.0.1:${port}/page` };
      const { ended } = await container.serve({ script: daemon, env, stdout: () => {}, stderr: () => {} });
      const failed = new AbortController();
      const giveUp = (): void => failed.abort();
      ended.then(giveUp, giveUp);
      const script = `until ${get} 2>/dev/null; do sleep 0.05; done`;
      same("The daemon's answer", await lines(container, script, { env, signal: failed.signal }), ["served"]);
      same("Its answer to the next command", await lines(container, get, { env }), ["served"]);
    },
  },
  {
    name: "commands reach the gateway",
    async run(rig: Rig): Promise<void> {
      const container = await rig.serving();
      same(`The form of ${container.gatewayUrl}`, /^http:\/\/127\.0\.0\.1:\d+$/.test(container.gatewayUrl ?? ""), true);
      const env = { URL: `${container.gatewayUrl}/v1/models` };
      same("The gateway's answer", await lines(container, tools(rig).get, { env }), ["GET /v1/models"]);
    },
  },
  {
    name: "there is no network",
    contained: true,
    async run(rig: Rig): Promise<void> {
      const script = `grep -v -e ^Iface -e ^lo /proc/net/route; ${tools(rig).get}; echo "status $?"`;
      for (const container of [await rig.furnished(), await rig.serving()]) {
        const { stdout } = await whileHostServes((port) =>
          exec(container, script, { env: { URL: `http://127.0.0.1:${port}/` } }),
        );
        same("The routes, and a request to the host's loopback", String(stdout), "status 1\n");
      }
    },
  },
];
