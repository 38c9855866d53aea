import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { marks } from "../../secrets/marks.ts";
import { lab, long, write } from "../lab.ts";
import { json, labWith, protocol } from "../study.ts";
import { production } from "./production.ts";

const dotenv = "DB_PW=walrus\nREDIS_AUTH=walrus2\nADMIN_PIN=90210\nBACKEND=hybrid\nOPENAI_MODEL=small\n";

test("a capture stores only the values of named variables and model settings, and lists the rest", async () => {
  const { capture, fixture } = production({
    "app/.env": dotenv,
    "app/conf/.env.local": "# DB_PW=walrus\nBACKEND=walrus\nBACKEND=keyword\n",
    "app/conf/.envrc": "export db_pw='walrus\nwalrus'\nexport BACKEND=hybrid\n",
    "app/conf/compose.yaml": "a:\n  environment: [DB_PW=walrus]\nb:\n  environment:\n    pin: 90210\n  image: kept\n",
    "app/conf/pods.yaml": "env:\n  - { name: DB_PW, value: walrus }\n---\ndata:\n  DB_PW: walrus\n",
    "app/conf/codex.toml": '[mcp_servers.db]\ncommand = "db"\nenv = { DB_PW = "walrus" }\n',
    "app/conf/template.json": '{ "env": { "DB_PW": "walrus", {{ more }} } }',
    "app/.claude/settings.json": JSON.stringify({ env: { ADMIN_PIN: 90210, MAX_THINKING_TOKENS: "2048" } }),
    "app/.mcp.json": JSON.stringify({
      mcpServers: { db: { args: ["run", "-e", "DB_PW=walrus"], env: { REDIS_AUTH: "walrus", USER: "$DB_USER" } } },
    }),
  });
  const watch = ["--preset", "claude-code", "--file", ".env", "--file", "conf", "--env", "BACKEND"];
  const run = await capture(["v1", ...watch, "--probe", "all=env | grep ^SHOP_; export -p | grep ' SHOP_'"], {
    SHOP_PW: "it's\nwalrus",
  });
  expect(run.status, run.stderr).toBe(0);
  const stored = readFileSync(fixture("v1"), "utf8");
  expect(run.stdout + stored).not.toMatch(/walrus|90210/);
  expect(JSON.parse(stored).facts).toMatchObject({
    "files..env#DB_PW": marks.unnamed,
    "files..env#BACKEND": "hybrid",
    "files..env#OPENAI_MODEL": "small",
    "files.conf/compose.yaml#b.image": "kept",
    "claude.env.ADMIN_PIN": marks.unnamed,
    "claude.env.MAX_THINKING_TOKENS": "2048",
    "claude.mcp.db.env.USER": "$DB_USER",
  });
  const listed = /^No match is claimed on these.*/m.exec(run.stdout)[0];
  for (const fact of ["#DB_PW", "#REDIS_AUTH", "#ADMIN_PIN", "claude.mcp.db.env.REDIS_AUTH", ".envrc", "probes.all"])
    expect(listed).toContain(fact);
  expect(listed).not.toContain("BACKEND");
});

const study = (more, files) => labWith(protocol("echo yes", { parity: "v1.json", ...more }), files);

long("a parity check", () => {
  test("asks for an unnamed variable, and claims no match on it once it is there", async () => {
    const { capture, fixture } = production({ "app/.env": dotenv });
    await capture(["v1", "--file", ".env", "--env", "BACKEND"]);
    const files = { "v1.json": readFileSync(fixture("v1")), ".env": dotenv.replaceAll("walrus", "otter") };
    const lacking = await lab(study({}, files), ["parity", "check", "study.yaml"]);
    expect(lacking).toMatchObject({ status: 1, stdout: expect.stringContaining("`--env DB_PW`") });

    const { status, stdout } = await lab(study({ baseline: { files: [".env"] } }, files), [
      "parity",
      "check",
      "study.yaml",
    ]);
    expect(status, stdout).toBe(0);
    expect(stdout).toContain("on 4 facts; 3 more can't be compared.");
    expect(stdout).not.toContain("otter");
  });

  test("compares every value of a fixture of format 1, and the next capture drops them unseen", async () => {
    const facts = { "files..env": "a settings file", "files..env#BACKEND": "hybrid" };
    const watch = { files: [".env"], env: [], probes: {} };
    const kept = { ".env": { lines: ["BACKEND=hybrid", ""] } };
    const old = JSON.stringify({
      format: 1,
      release: "v1",
      captured: "2026-01-01T00:00:00.000Z",
      watch,
      facts,
      env: {},
      files: kept,
    });
    expect(await json(study({}, { "v1.json": old }), ["parity", "check", "study.yaml"])).toMatchObject({
      presenceOnly: [],
    });
    const drifted = study({ baseline: { files: [".env"] } }, { "v1.json": old, ".env": "BACKEND=keyword\n" });
    expect((await json(drifted, ["parity", "check", "study.yaml"], 1)).differences).toMatchObject([{ lab: "keyword" }]);

    expect((await json(drifted, ["leaks", "v1.json"], 1)).leaks).toMatchObject([{ kind: "secret", in: "v1.json" }]);
    write(drifted, { "lab.yaml": "leaks: { allow: [{ kind: secret, in: v1.json, reason: It has only BACKEND. }] }" });
    await json(drifted, ["leaks", "v1.json"]);

    const { capture } = production({ "app/.env": "BACKEND=hybrid\n", "app/parity/v1.json": old });
    expect(await capture(["v1"])).toMatchObject({ status: 0 });
    const next = await capture(["v2", "--json"]);
    expect(next.json).toMatchObject({ changes: [], presenceOnly: ["files..env#BACKEND"] });
  });

  test("refuses an arm whose change does not show, unless the allow-list says why", async () => {
    const { capture, fixture } = production({ "app/a.yaml": "mode: hybrid\n" });
    await capture(["v1", "--file", "a.yaml"]);
    const arms = { new: { files: { "a.yaml": "b.yaml" } } };
    const files = { "v1.json": readFileSync(fixture("v1")), "b.yaml": "mode: hybrid # keyword\n", "allow.yaml": "" };
    const folder = study({ arms, parity: { fixture: "v1.json", allow: "allow.yaml" } }, files);
    const refused = await lab(folder, ["register", "study.yaml"]);
    expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("1 change that does not show") });
    write(folder, { "allow.yaml": "- { fact: files.a.yaml, arm: new, reason: The agent reads the comment. }" });
    await json(folder, ["register", "study.yaml"]);
  });
});
