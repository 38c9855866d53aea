// What the gateway adds to a call and to a trial. Run `npm run build` first.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as listen } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { freezeModel } from "../dist/models/frozen.js";
import { Ledger } from "../dist/models/ledger.js";
import { Models } from "../dist/models/models.js";
import { openSession } from "../dist/trials/gateway/session.js";
import { hostSandbox } from "../dist/trials/sandboxes/host.js";

const usage = { prompt_tokens: 10, completion_tokens: 5 };
const chunk = (data) => `data: ${JSON.stringify({ model: "m", ...data })}\n\n`;
const whole = JSON.stringify({ model: "m", choices: [{ message: { content: "hi" }, finish_reason: "stop" }], usage });
const events = [
  ...Array.from({ length: 100 }, () => chunk({ choices: [{ delta: { content: "word " } }] })),
  chunk({ choices: [{ delta: {}, finish_reason: "stop" }], usage }),
  "data: [DONE]\n\n",
];
const provider = createServer(async (incoming, response) => {
  const { stream } = JSON.parse(await text(incoming));
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  response.end(stream ? events.join("") : whole);
});

async function urlOf(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function post(base, key, body) {
  const sent = request(`${base}/v1/chat/completions`, { method: "POST", headers: { authorization: `Bearer ${key}` } });
  const [response] = await once(sent.end(body), "response");
  await text(response);
  if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}`);
}

/** Times the two in turn, so that both meet the same load. */
async function compare(name, rounds, direct, gated) {
  const times = [[], []];
  const cpu = [0, 0];
  for (let round = 0; round < rounds; round++) {
    for (const [side, run] of [direct, gated].entries()) {
      const started = performance.now();
      const before = process.cpuUsage();
      await run();
      const { user, system } = process.cpuUsage(before);
      cpu[side] += (user + system) / 1000 / rounds;
      times[side].push(performance.now() - started);
    }
  }
  const at = (share) => times.map((side) => side.toSorted((a, b) => a - b)[Math.floor(rounds * share)]);
  const [[without, through], [slowWithout, slowThrough]] = [at(0.5), at(0.95)];
  const row = {
    direct: without,
    gateway: through,
    added: through - without,
    "added at p95": slowThrough - slowWithout,
    "runner's CPU added": cpu[1] - cpu[0],
  };
  return [name, Object.fromEntries(Object.entries(row).map(([key, value]) => [key, Number(value.toFixed(2))]))];
}

const lab = mkdtempSync(join(tmpdir(), "lab-bench-"));
const direct = await urlOf(provider);
process.env.BENCH_KEY = "a-key-as-long-as-a-real-one";
const model = { api: "openai", url: `${direct}/v1`, name: "m", key_env: "BENCH_KEY", price: { input: 3, output: 15 } };
const settings = { models: { m: model }, budget: { month: 1000 } };
const ledger = new Ledger(lab, settings.budget.month);
const models = new Models(settings, ledger);
const open = () => openSession(models, { roles: { default: freezeModel(settings, "m") }, limits: {}, seed: 1 });

const session = open();
const gateway = listen({ noDelay: true }, session.accept);
const gated = await urlOf(gateway);
const key = session.env(gated).OPENAI_API_KEY;
const conversation = (turns) =>
  Array.from({ length: turns }, (_, turn) => ({ content: `${turn}`.padEnd(2000, " word") }));
const rows = [];
for (const [name, fields] of Object.entries({
  "call, 2 kB": { messages: conversation(1) },
  "call, 100 events": { messages: conversation(1), stream: true },
  "call, 200 kB": { messages: conversation(100) },
})) {
  const body = JSON.stringify({ model: "m", ...fields });
  rows.push(await compare(name, 300, ...[direct, gated].map((base) => () => post(base, key, body))));
}
await session.close();

const { sandbox } = await hostSandbox({ lab });
async function trial(used) {
  const spec = { files: [], home: [], mounts: [], network: false, serves: false, gateway: used?.accept };
  const container = await sandbox.open(spec);
  const streams = { stdin: Buffer.alloc(0), stdout() {}, stderr() {}, outputBytes: 1000 };
  await container.exec({ script: "true", env: used?.env(container.gatewayUrl) ?? {}, seconds: 30, ...streams });
  await Promise.all([container.close(), used?.close()]);
}
rows.push(await compare(`trial, ${sandbox.kind}`, 30, trial, () => trial(open())));

console.log("Milliseconds, medians. The targets are under 5 added to a call, and under 100 to a trial.");
console.table(Object.fromEntries(rows));
await sandbox.close();
ledger.flush();
gateway.close();
provider.close();
rmSync(lab, { recursive: true });
