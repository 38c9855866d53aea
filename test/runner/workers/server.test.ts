import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../lab.ts";
import { allText } from "../../models/studies.ts";
import { events, json, protocol, registered } from "../../study.ts";
import {
  comparisons,
  copyOf,
  freePort,
  held,
  here,
  runner,
  server,
  setWorkers,
  until,
  withServer,
  worker,
} from "./fleet.ts";

const draft = protocol(`${held}; [ $V = new ] && echo yes || echo no`, { baseline: here });
const files = { "here/version": "1" };

/** Why this process, which trusts no private authority, can't use the server. */
async function troubleWith(settings) {
  const { Server } = await import("../../../runner/workers/transport/server.ts");
  const it = new Server(settings, { id: "test", channel: "runners" });
  await until(() => it.trouble);
  it.disconnect();
  return it.trouble;
}

withServer("the workers' server", () => {
  test("has TLS and a password, pauses a study that gets no worker, and is shared by labs", async () => {
    const keys = scratch();
    const [key, cert] = [join(keys, "key.pem"), join(keys, "cert.pem")];
    const request =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
    const password = "correct-horse-battery";
    const tls = ["--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"];
    const { port } = await server({
      flags: (port) => ["--port", 0, "--tls-port", port, ...tls, "--requirepass", password],
    });
    const workers = { url: `rediss://127.0.0.1:${port}`, password_env: "PASSWORD" };
    const env = { PASSWORD: password, NODE_EXTRA_CA_CERTS: cert };
    const folder = await registered(draft, files);
    const labOn = (settings) => {
      const copy = copyOf(folder);
      setWorkers(copy, settings);
      return copy;
    };
    const pause = async (settings, env) => {
      const copy = labOn(settings);
      const { pause } = await runner(copy, { env }).ended(3);
      expect(events(copy).at(-1).type).toBe("paused");
      expect(events(copy, "stage-started")).toEqual([]);
      expect(allText(copy)).not.toContain("horse");
      return `${pause.code}: ${pause.message}`;
    };

    const pauses = await Promise.all([
      pause(workers, env),
      pause(workers, { ...env, PASSWORD: "wrong-horse" }),
      pause({ ...workers, url: `${workers.url}/99` }, env),
      troubleWith(workers.url),
      troubleWith(`redis://127.0.0.1:${await freePort()}`),
      troubleWith({ ...workers, password_env: "LAB_TEST_UNSET" }).catch(({ problem }) => problem.code),
    ]);
    expect(pauses).toEqual([
      `no-workers: No worker is connected to ${workers.url}.`,
      expect.stringMatching(/^server-down: .*WRONGPASS/),
      expect.stringMatching(/^server-down: .*DB index is out of range/),
      expect.stringMatching(/self.signed certificate/),
      expect.stringMatching(/ECONNREFUSED/),
      "no-key",
    ]);

    // Labs have the same workers or their own, and a halt stops only its own study's trials.
    const elsewhere = { ...workers, url: `${workers.url}/3` };
    const labs = [workers, workers, elsewhere].map(labOn);
    const [halted, beside, apart] = labs;
    const [shared, own] = await Promise.all([
      worker(workers, { env, jobs: 1, files: { "here/hold": "" } }),
      worker(elsewhere, { env }),
    ]);
    const first = runner(halted, { env });
    await until(shared.isHeld);
    const [second, third] = [runner(beside, { env }), runner(apart, { env })];
    expect((await third.ended()).verdict).toBe("helps");
    await second.says("0 of 16 trials");
    await json(halted, ["halt", "s", "--reason", "enough"]);
    expect((await first.ended()).verdict).toBe("halted");
    shared.free();
    await second.ended();

    const by = (folder) => events(folder, "trial-ran").map(({ worker }) => worker);
    expect(labs.map(by)).toEqual([[], Array(16).fill(shared.id), Array(16).fill(own.id)]);
    expect(comparisons(beside)).toEqual(comparisons(apart));
    expect(await shared.stop("SIGTERM")).toBe(0);
    expect(shared.said).toContain("Blocks run: 8.");
    expect(shared.said + second.said + allText(beside)).not.toContain(password);
  });
});
