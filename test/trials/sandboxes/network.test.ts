import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { contained, scratch } from "../../lab.ts";
import { exec, kinds, lines, opener, sharedOpener } from "./host.ts";

const quiet = { env: {}, stdout() {}, stderr() {} };

contained("with `network`, bubblewrap has HTTPS, the host's resolver and its certificates", async () => {
  const folder = scratch();
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key -out cert -subj /CN=localhost";
  execFileSync("openssl", request.split(" "), { cwd: folder, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
  const server = createServer({ key, cert }, (_, answer) => answer.end("secure\n")).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");

  const open = await opener("bubblewrap");
  const files = [{ path: "cert", source: join(folder, "cert"), executable: false }];
  const get = `NODE_EXTRA_CA_CERTS=cert node -e 'https.get("https://localhost:${server.address().port}", { family: 4 }, (a) => a.pipe(process.stdout))'`;
  const container = await open({ files, network: true });
  expect(await lines(container, get)).toEqual(["secure"]);
  const settings = "cat /etc/resolv.conf /etc/hosts /etc/ssl/certs/*.crt | cksum";
  expect(String((await exec(container, settings)).stdout)).toBe(String(execFileSync("sh", ["-c", settings])));
  expect(String((await exec(await open({ files }), get)).stderr)).toContain("ECONNREFUSED");
});

contained("in bubblewrap, containers at once each reach their own daemon on the same port", async () => {
  const open = await opener("bubblewrap");
  const script = `node -e 'net.createServer((c) => c.end(process.env.NAME + "\\n")).listen(8000, "127.0.0.1", console.log)'`;
  const containers = [];
  for (const NAME of ["first", "second"]) {
    const container = await open({ serves: true });
    await new Promise((stdout) => container.serve({ ...quiet, script, env: { NAME }, stdout }));
    containers.push(container);
  }
  const ask = "bash -c 'cat < /dev/tcp/127.0.0.1/8000'";
  expect(await Promise.all(containers.map((container) => lines(container, ask)))).toEqual([["first"], ["second"]]);
});

describe.each(kinds)("%s", (kind) => {
  const open = sharedOpener(kind);

  test("containers whose daemons would share the host's ports take turns", async () => {
    const first = await open({ serves: true, network: true });
    let opened = false;
    const second = open({ serves: true, network: true }).then(() => {
      opened = true;
    });
    await lines(await open({ network: true }), "true");
    await setImmediate();
    expect(opened).toBe(false);
    await first.close();
    await second;
  });

  test("a daemon shares the folders, outlives commands, and tells how it ended", async () => {
    const container = await open({ serves: true });
    await lines(container, 'mkfifo "$TMPDIR/to"');
    const { ended } = await container.serve({ ...quiet, script: 'read -r code < "$TMPDIR/to"; exit $code' });
    await exec(container, "sleep 600 & yes", { outputBytes: 1 });
    await lines(container, 'echo 7 > "$TMPDIR/to"');
    expect(await ended).toEqual({ stop: "exit", code: 7 });
  });

  test.each([false, true])(
    "the gateway can answer a client that has finished sending (network: %s)",
    async (network) => {
      const gateway = async (connection) => connection.end(await text(connection.iterator({ destroyOnReturn: false })));
      const container = await open({ network, gateway });
      const script = `node -e 'process.stdin.pipe(net.connect(${new URL(container.gatewayUrl).port}, "127.0.0.1")).pipe(process.stdout)'`;
      const stdin = Buffer.alloc(2 ** 20, "streamed");
      expect((await exec(container, script, { stdin })).stdout.equals(stdin)).toBe(true);
    },
  );
});
