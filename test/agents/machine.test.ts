import { describe, expect, test } from "vitest";
import { nestedSandboxFault } from "../../trials/gateway/nested-sandbox.ts";
import { pinImage } from "../../trials/sandboxes/docker/images.ts";
import { lab, long, longTest, scratch } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { finished, json, labWith, numbered, withoutBubblewrap } from "../study.ts";
import { scriptedEngine } from "../trials/sandboxes/docker/engines.ts";
import { labFor, study, withPrograms } from "./studies.ts";

long("an app under `services`", () => {
  const app = `import { createServer } from "node:http";
    const { OPENAI_BASE_URL: url, OPENAI_API_KEY: key, LAB_MODEL: model, V } = process.env;
    const ask = (content) => fetch(url + "/chat/completions", {
      method: "POST",
      headers: { authorization: "Bearer " + key },
      body: JSON.stringify({ model, messages: [{ role: "user", content }] }),
    }).then((response) => response.json());
    if (V === "early") throw new Error((await ask("warm up")).error.message);
    createServer(async (request, response) => {
      if (request.url === "/") return response.end();
      if (V === "broken") return console.error("no table named orders"), response.writeHead(500).end();
      response.end((await ask(request.url)).choices[0].message.content);
    }).listen(8123, "127.0.0.1");`;
  const baseline = {
    agent: undefined,
    run: "curl -sSf http://127.0.0.1:8123/$(cat)",
    model: "gpt",
    files: ["app.mjs"],
    services: { app: { run: "node app.mjs", ready: "curl -sf http://127.0.0.1:8123/" } },
  };

  test("calls the model in each trial of a sequence, on the record; and a failed trial shows its log", async () => {
    const { url, requests } = await modelServer("yes");
    const draft = study({ env: { V: "broken" } }, baseline, {
      stages: [{ cases: "cases.csv", sequence: "chain", decide: { ok: { rule: "threshold", at_least: 0.01 } } }],
    });
    const files = { ...labFor(url), "app.mjs": app, "cases.csv": numbered(4, (n) => ({ chain: n % 2 })) };
    const { folder, findings } = await finished(draft, files);
    expect(requests.map(({ prompt }) => prompt).sort()).toEqual(["/1", "/2", "/3", "/4"]);
    expect(findings.cost.calls).toBe(4);
    const { trials } = await json(folder, ["trials", "s"]);
    expect(trials.filter(({ arm }) => arm === "baseline").map(({ output }) => output)).toEqual(Array(4).fill("yes"));
    const shown = await lab(folder, ["trials", "s", "--case", "1"]);
    expect(shown.stdout).toContain('The service "app" printed: no table named orders');
  });

  test("is told why, if it calls the model before any trial", async () => {
    const { url, requests } = await modelServer("yes");
    const draft = study({ env: { V: "" } }, { ...baseline, env: { V: "early" } });
    const { stderr } = await lab(labWith(draft, { ...labFor(url), "app.mjs": app }), ["check", "study.yaml", "--try"]);
    expect(stderr).toMatch(/The service "app" ended.*only while the subject's command runs/s);
    expect(requests).toEqual([]);
  });
});

describe("an agent's own sandbox", () => {
  const failed = "bwrap: Creating new namespace failed: Operation not permitted\n";
  const codex = (code, output) => `Wall time: 0 seconds\nProcess exited with code ${code}\nOutput:\n${output}`;
  const faultOf = (outputs, cmd = "ls") =>
    nestedSandboxFault([
      { request: { input: outputs.map((output) => ({ output })) }, toolCalls: [{ input: { cmd } }] },
    ]);

  test("is a fault if it can't start", () => {
    for (const output of [codex(1, failed), `Exit code 1\n${failed}`]) {
      expect(faultOf([output])).toMatchObject({
        code: "setup-failed",
        message: expect.stringContaining(failed.trim()),
      });
    }
  });

  test("is not blamed where a task is about bubblewrap", () => {
    expect(faultOf([failed])).toBeUndefined();
    expect(faultOf([codex(1, `${failed}1 test failed\n`)])).toBeUndefined();
    expect(faultOf([codex(0, "a.txt"), codex(1, failed)])).toBeUndefined();
    expect(faultOf([codex(1, failed)], "bwrap true")).toBeUndefined();
  });
});

test.each([
  ["build", { dockerfile: "Dockerfile", context: [] }, "POST /build"],
  ["pull", { name: "node:22" }, "POST /images/create"],
])("a %s that fails on a newer Docker engine keeps its reason", async (_, source, route) => {
  const line = JSON.stringify({ errorDetail: { code: 1, message: "no space left on device" } });
  await scriptedEngine({ [route]: (response) => response.end(`${line}\r\n`) });
  const fault = { code: "image-unavailable", message: expect.stringContaining("no space left on device") };
  await expect(pinImage(source, () => {})).rejects.toMatchObject(fault);
});

describe("lab doctor", () => {
  const checksOf = async (env) => (await lab(scratch(), ["doctor", "--json"], env)).json.checks;

  longTest("finds the installed agents, and says which of them start in the sandbox", async () => {
    const programs = { codex: "#!/bin/sh\necho codex-cli 9.9", gemini: "#!/bin/sh\necho no such module >&2; exit 1" };
    expect(await checksOf(withPrograms(programs))).toEqual(
      expect.arrayContaining([
        { name: "Codex (`agent: codex`)", state: "works", detail: expect.stringContaining("codex-cli 9.9") },
        expect.objectContaining({
          state: "lacks",
          detail: expect.stringContaining("no such module"),
          hint: expect.stringContaining("@google/gemini-cli"),
        }),
      ]),
    );
  });

  longTest("gives the command that lets bubblewrap run on Ubuntu 24.04", async () => {
    const env = withoutBubblewrap();
    const { hint } = (await checksOf(env)).find(({ name }) => name === "bubblewrap");
    const profile = `profile lab-bwrap "${env.PATH.split(":")[0]}/bwrap" flags=(unconfined) { userns, }`;
    expect(hint).toContain(
      `${profile}' | sudo tee /etc/apparmor.d/lab-bwrap && sudo apparmor_parser -r /etc/apparmor.d/lab-bwrap`,
    );
  });
});
