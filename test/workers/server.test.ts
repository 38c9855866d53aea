import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../lab.ts";
import { allText } from "../models/studies.ts";
import { events, json, protocol, registered, until } from "../study.ts";
import { comparisons, freePort, held, here, runner, server, setWorkers, withServer, worker } from "./fleet.ts";

const draft = protocol(`${held}; [ $V = new ] && echo yes || echo no`, { baseline: here });
const files = { "here/version": "1" };

withServer("the workers' server", () => {
  test("with TLS and a password; whatever keeps the runner from a worker pauses the study, and says why", async () => {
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
    const pause = async (settings, env) => {
      const copy = scratch();
      execFileSync("cp", ["-r", `${folder}/.`, copy]);
      setWorkers(copy, settings);
      const { pause } = await runner(copy, { env }).ended(3);
      expect(events(copy).at(-1).type).toBe("paused");
      expect(events(copy, "stage-started")).toEqual([]);
      expect(allText(copy)).not.toContain("horse");
      return `${pause.code}: ${pause.message}`;
    };

    const pauses = await Promise.all([
      pause(workers, env),
      pause(workers, { ...env, PASSWORD: "wrong-horse" }),
      pause(workers, { ...env, PASSWORD: "" }),
      pause(workers, { PASSWORD: password }),
      pause(`redis://127.0.0.1:${await freePort()}`, {}),
    ]);
    expect(pauses).toEqual([
      `no-workers: No worker is connected to ${workers.url}.`,
      expect.stringMatching(/^server-down: .*WRONGPASS/),
      expect.stringMatching(/^no-key: .*PASSWORD, which is not set/),
      expect.stringMatching(/^server-down: .*self.signed certificate/),
      expect.stringMatching(/^server-down: .*ECONNREFUSED/),
    ]);

    setWorkers(folder, workers);
    const one = await worker(workers, { env });
    const run = runner(folder, { env });
    expect((await run.ended()).verdict).toBe("helps");
    expect(await one.stop("SIGTERM")).toBe(0);
    expect(one.said).toContain("Blocks run: 8.");
    expect(one.said + run.said + allText(folder)).not.toContain(password);
  });

  test("labs share a server, with the same workers or their own, and a halt stops only its own study's trials", async () => {
    const { url } = await server();
    const labs = await Promise.all([1, 2, 3].map(() => registered(draft, files)));
    const [halted, beside, apart] = labs;
    for (const [at, address] of [url, url, `${url}/3`].entries()) setWorkers(labs[at], address);
    const [shared, own] = await Promise.all([worker(url, { jobs: 1, files: { "here/hold": "" } }), worker(`${url}/3`)]);

    const first = runner(halted);
    await until(shared.isHeld);
    const [second, third] = [runner(beside), runner(apart)];
    await third.ended();
    await second.says("0 of 16 trials");
    await json(halted, ["halt", "s", "--reason", "enough"]);
    expect((await first.ended()).verdict).toBe("halted");
    shared.free();
    await second.ended();

    const by = (folder) => events(folder, "trial-ran").map(({ worker }) => worker);
    expect(labs.map(by)).toEqual([[], Array(16).fill(shared.id), Array(16).fill(own.id)]);
    expect(comparisons(beside)).toEqual(comparisons(apart));
    await shared.stop("SIGTERM");
    expect(shared.said).toContain("Blocks run: 8.");
  });
});
