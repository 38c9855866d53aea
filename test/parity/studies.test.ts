import { expect, test } from "vitest";
import { stringify } from "yaml";
import { lab, long, scratch, write } from "../lab.ts";
import { events, json, labWith, numbered, protocol, registered, withoutBubblewrap } from "../study.ts";

const stages = [{ role: "pilot", cases: "cases.csv" }];

long("whole studies (skipped without LAB_TEST_LONG)", () => {
  test("a study is checked against production, gets its files, pauses on drift, and says what it allowed", async () => {
    const home = scratch({ ".agent": "home\n" });
    const production = scratch({ "config.yaml": "mode: hybrid\n", up: "1" });
    const script = '[ "$(cat config.yaml ~/.agent | tr -d "\\n") $MODEL" = "mode: hybridhome large" ] && echo yes';
    const draft = protocol(script, {
      baseline: {
        mounts: ["index"],
        env: { V: "old", REGION: "none" },
        services: { index: { run: "sleep 0.1; cp index/version up; exec sleep 600", ready: "test -s up" } },
      },
      parity: { fixture: "parity/v1.json", allow: "allow.yaml" },
      stages,
    });
    const folder = labWith(draft, {
      "cases.csv": numbered(1),
      "index/version": "2",
      "allow.yaml": "- { fact: env.REGION, reason: Only logs go there. }",
    });
    const capture = (release, ...options) =>
      json(production, ["parity", "capture", release, "--lab", folder, ...options], 0, {
        HOME: home,
        MODEL: "large",
        REGION: "eu",
      });
    await capture(
      "v1",
      ...["--file", "config.yaml", "--file", `${home}/.agent`, "--env", "MODEL", "--env", "REGION"],
      ...["--probe", "index=cat up"],
    );
    const differences = [{ fact: "probes.index", production: "1", lab: "2" }];
    expect(await json(folder, ["check", "study.yaml"], 1)).toMatchObject({ ok: false, parity: { differences } });

    write(folder, { "index/version": "1" });
    await json(folder, ["register", "study.yaml"]);
    write(folder, { "index/version": "3" });
    const { studies } = await json(folder, ["tick"], 1);
    expect(studies[0].pause).toMatchObject({
      code: "parity-failed",
      message: expect.stringContaining('"3" in the lab'),
    });
    expect(events(folder).map(({ type }) => type)).toEqual(["registered", "paused"]);

    write(folder, { "index/version": "1" });
    await json(folder, ["tick"]);
    expect(events(folder, "trial-graded").map(({ values }) => values.ok)).toEqual([1, 1]);
    await capture("v2");
    const { limitations, superseded } = await json(folder, ["findings", "s"]);
    expect(limitations).toContainEqual(expect.stringMatching(/REGION is "eu" in production.*Only logs go there\./));
    expect(superseded).toContain("superseded by v2");
  });

  test("the gateway's address shows as the gateway's", async () => {
    const folder = labWith(protocol("echo yes", { baseline: { model: "m" }, parity: "parity/v1.json" }), {
      "lab.yaml": stringify({ models: { m: { api: "openai", url: "http://127.0.0.1:9/v1", name: "m" } } }),
    });
    const env = { OPENAI_BASE_URL: "https://models.example/v1" };
    await json(folder, ["parity", "capture", "v1", "--env", "OPENAI_BASE_URL"], 0, env);
    const { status, stdout } = await lab(folder, ["parity", "check", "study.yaml"]);
    expect([status, stdout]).toEqual([1, expect.stringContaining("through its gateway")]);
  });

  const served = (run, when) =>
    protocol("cat up", {
      baseline: { services: { index: { run, ready: "test -s up" } } },
      stages,
      contained: false,
      ...(when && { outcomes: { ok: { when } } }),
    });

  test("as a plain process too, the subject starts once its service is ready", async () => {
    const folder = await registered(served("sleep 0.3; echo yes >up; exec sleep 600"), { "cases.csv": numbered(1) });
    await json(folder, ["run", "s"], 0, withoutBubblewrap());
    expect(events(folder, "trial-graded").map(({ values }) => values.ok)).toEqual([1, 1]);
  });

  test.each([
    ["fails to start", served("echo no index >&2; exit 7"), /"index" ended with exit status 7.*no index/],
    [
      "dies under a grader",
      served("echo yes >up; until [ -e stop ]; do sleep 0.05; done", { run: "touch stop; sleep 2; false" }),
      /"index" ended with exit status 0/,
    ],
  ])("a service that %s is a fault, and no outcome", async (_, draft, message) => {
    const folder = await registered(draft, { "cases.csv": numbered(1) });
    const { studies } = await json(folder, ["run", "s"], 3);
    expect(studies[0].pause).toMatchObject({ code: "service-failed", message: expect.stringMatching(message) });
    expect(events(folder, "trial-graded")).toEqual([]);
  });
});
