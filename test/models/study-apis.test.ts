import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { describe, expect, onTestFinished } from "vitest";
import { lab, longTest, scratch } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { events, finished, json, labWith, registered } from "../study.ts";
import { allText, prompts, settings } from "./studies.ts";

const key = "real-key-0123456789abcdef";
const judged = prompts({ outcomes: { ok: { when: { judge: { rubric: "Does it agree?", model: "small" } } } } });

/** The new prompt agrees, and the judge sees it. */
function answer({ prompt }) {
  if (!prompt.startsWith("{")) return prompt.startsWith("new") ? "yes" : "no";
  return JSON.stringify({ reason: "As it says.", verdict: JSON.parse(prompt).output });
}

async function study(script, model, env = {}) {
  const { url, requests } = await modelServer(script);
  const own = typeof model === "function" ? model(url) : model;
  const files = { "lab.yaml": settings(url, { small: { key_env: "REAL_KEY", ...own } }) };
  const made = await finished(judged, files, { REAL_KEY: key, ...env });
  expect(made.comparisons).toMatchObject([{ gained: 8, lost: 0, verdict: "helps" }]);
  expect(events(made.folder, "trial-faulted")).toEqual([]);
  return { ...made, requests, judging: requests.findLast(({ prompt }) => prompt.startsWith("{")) };
}

longTest("prompts and a judge use Gemini's own API", async () => {
  const parameters = { max_tokens: 90, extra: { generationConfig: { thinkingConfig: { thinkingLevel: "LOW" } } } };
  const { judging, findings } = await study(answer, (url) => ({
    api: "gemini",
    url: url.replace("/v1", ""),
    parameters,
  }));
  expect(judging).toMatchObject({ path: "/v1beta/models/small-1:generateContent", headers: { "x-goog-api-key": key } });
  expect(Object.keys(judging.body).sort()).toEqual(["contents", "generationConfig", "systemInstruction"]);
  expect(judging.body.generationConfig).toMatchObject({
    seed: expect.any(Number),
    maxOutputTokens: 90,
    thinkingConfig: { thinkingLevel: "LOW" },
    responseJsonSchema: { required: ["reason", "verdict"] },
  });
  expect(findings.cost.tokens).toBe(32 * 15);
});

longTest("prompts and a judge use the Responses API", async () => {
  const parameters = { max_tokens: 90, extra: { text: { verbosity: "low" } } };
  const { judging } = await study(answer, { api: "openai-responses", parameters });
  expect(judging).toMatchObject({
    path: "/v1/responses",
    body: { store: false, max_output_tokens: 90, text: { verbosity: "low", format: { type: "json_schema" } } },
  });
});

longTest("a judge's schema goes out beside the effort in its parameters", async () => {
  const parameters = { extra: { output_config: { effort: "low" } } };
  const { judging } = await study(answer, { api: "anthropic", name: "claude-sonnet-5-5", parameters });
  expect(judging.body.output_config).toMatchObject({ effort: "low", format: { type: "json_schema" } });
});

longTest.each(["", "/chat/completions"])("an Azure address works, ending in the deployment and %j", async (end) => {
  const address = (url) => ({ url: url.replace("/v1", `/openai/deployments/chat${end}?api-version=2024-10-21`) });
  const { judging } = await study(answer, address);
  expect(judging.path).toBe("/openai/deployments/chat/chat/completions?api-version=2024-10-21");
  expect([judging.headers["api-key"], judging.headers.authorization]).toEqual([key, undefined]);
});

longTest(
  "a server that rejects max_tokens, a seed and a schema is asked without them, and they are remembered",
  async () => {
    const complaints = {
      max_tokens: "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
      seed: 'Unknown name "seed": Cannot find field.',
      response_format: "This response_format type is unavailable now",
    };
    const flaw = ({ body }) => Object.keys(complaints).find((name) => name in body);
    const script = (seen) => (flaw(seen) ? { status: 400, error: complaints[flaw(seen)] } : answer(seen));
    const { judging, requests, findings } = await study(script, { parameters: { max_tokens: 90 }, concurrency: 1 });
    expect(requests.flatMap((seen) => flaw(seen) ?? [])).toEqual(["max_tokens", "seed", "response_format"]);
    expect(judging.body.max_completion_tokens).toBe(90);
    expect(judging.body.messages[0].content).toMatch(/Does it agree\?.*"required":\["reason","verdict"\]/s);
    expect(findings.cost.calls).toBe(32);
  },
);

longTest("a parameter of the user's own is never dropped to please a server", async () => {
  const { url, requests } = await modelServer({ status: 400, error: "Unknown name seed" });
  const files = { "lab.yaml": settings(url, { small: { parameters: { extra: { seed: 5 } } } }) };
  const folder = await registered(prompts(), files);
  await lab(folder, ["run", "s"]);
  expect([events(folder, "paused").length, events(folder, "trial-ran").length]).toEqual([1, 0]);
  expect(new Set(requests.map(({ body }) => body.seed))).toEqual(new Set([5]));
});

longTest("extra headers are sent, and their variables are never stored", async () => {
  const pass = "relay-pass-9876543210fedcba";
  // biome-ignore lint/suspicious/noTemplateCurlyInString: lab.yaml names a variable so
  const headers = { "X-Team": "search", "Relay-Auth": "Bearer ${RELAY_PASS}" };
  const echo = (seen, index) => (index === 0 ? { status: 503, error: `No route for ${pass}` } : answer(seen));
  const { folder, judging } = await study(echo, { headers }, { RELAY_PASS: pass });
  expect(judging.headers).toMatchObject({ "x-team": "search", "relay-auth": `Bearer ${pass}` });
  expect(allText(folder)).toContain("No route for");
  expect(allText(folder)).not.toContain(pass);
  expect((await lab(folder, ["doctor"], { REAL_KEY: key })).stdout).toContain("RELAY_PASS");
});

longTest("a model with no price of its own is priced from the list, and the record keeps the price", async () => {
  const { url } = await modelServer({ text: "yes", usage: { input: 1000, cacheRead: 10_000, output: 100 } });
  const small = { api: "anthropic", name: "claude-sonnet-5-5", price: undefined };
  const { folder, findings } = await finished(prompts({ budget: { study: 5 } }), {
    "lab.yaml": settings(url, { small }),
  });
  expect(findings.cost).toMatchObject({ dollars: 16 * 0.004, unpriced: 0 });
  const price = { input: "2", output: "10", cache_read: "0.1", list: expect.stringContaining("genai-prices") };
  expect(findings.prices).toMatchObject([{ model: "claude-sonnet-5-5", price }]);
  expect(events(folder, "spent").filter(({ prices }) => prices)).toHaveLength(1);
  await json(folder, ["verify"]);
});

longTest("two keys name a model, and one that the list lacks is refused under a budget", async () => {
  const checked = (name) => {
    const files = { "lab.yaml": `models: { small: { api: anthropic, name: ${name} } }\nbudget: { month: 5 }` };
    // It calls no model.
    return lab(labWith(prompts(), files), ["check", "study.yaml"], { ANTHROPIC_API_KEY: key });
  };
  const [known, unknown] = [await checked("claude-sonnet-5-5"), await checked("claude-unheard-of")];
  expect([known.status, known.stdout + known.stderr]).toEqual([0, expect.stringMatching(/\$0\.0\d/)]);
  expect(unknown.stdout + unknown.stderr).toContain("has no price");
});

// The lab never sends 127.0.0.1 to a proxy, and only Linux has more loopback addresses.
describe.skipIf(process.platform !== "linux")("a proxy", () => {
  async function listening(server, host) {
    await once(server.listen(0, host), "listening");
    onTestFinished(() => void server.close());
    return server.address().port;
  }
  const joined = (one, other) => {
    for (const socket of [one, other]) socket.on("error", () => {});
    one.pipe(other).pipe(one);
  };

  /** A provider at https://127.0.0.2, and a proxy that lists who asks it for what. */
  async function behindProxy() {
    const plain = Number(new URL((await modelServer(answer)).url).port);
    const folder = scratch();
    const names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.2", "-keyout", "key", "-out", "cert"];
    const kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
    execFileSync("openssl", ["req", "-x509", ...kind, ...names], { cwd: folder, stdio: "ignore" });
    const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(folder, name)));
    const secure = await listening(
      createTlsServer({ key, cert }, (socket) => joined(socket, connect(plain, "127.0.0.1"))),
      "127.0.0.2",
    );
    const asked = new Set();
    const proxy = createServer(({ url, headers, method }, response) => {
      asked.add(url);
      const onward = request({ host: "127.0.0.1", port: plain, path: new URL(url).pathname, headers, method });
      response.req.pipe(onward).on("response", (reply) => reply.pipe(response.writeHead(200, reply.headers)));
    }).on("connect", ({ url, headers }, socket) => {
      asked.add(`${url} ${headers["proxy-authorization"]}`);
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      joined(socket, connect(secure, "127.0.0.2"));
    });
    const address = `127.0.0.1:${await listening(proxy, "127.0.0.1")}`;
    const run = async (url, variables) => {
      asked.clear();
      const none = { https_proxy: "", http_proxy: "", no_proxy: "", NO_PROXY: "" };
      const env = { ...none, ...variables, NODE_EXTRA_CA_CERTS: join(folder, "cert") };
      const { comparisons } = await finished(prompts(), { "lab.yaml": settings(url) }, env);
      expect(comparisons).toMatchObject([{ gained: 8 }]);
      return [...asked];
    };
    return { run, address, plain, host: `127.0.0.2:${secure}` };
  }

  longTest("in HTTPS_PROXY carries the calls, unless NO_PROXY names the host", async () => {
    const { run, address, host } = await behindProxy();
    const HTTPS_PROXY = `me:pw@${address}`;
    expect(await run(`https://${host}/v1`, { HTTPS_PROXY })).toEqual([`${host} Basic ${btoa("me:pw")}`]);
    expect(await run(`https://${host}/v1`, { HTTPS_PROXY, NO_PROXY: "127.0.0.2" })).toEqual([]);
  });

  longTest("in HTTP_PROXY carries plain calls, but not those to a local server", async () => {
    const { run, address, host, plain } = await behindProxy();
    const HTTP_PROXY = `http://${address}`;
    expect(await run(`http://${host}/v1`, { HTTP_PROXY })).toEqual([`http://${host}/v1/chat/completions`]);
    expect(await run(`http://127.0.0.1:${plain}/v1`, { HTTP_PROXY })).toEqual([]);
  });
});
