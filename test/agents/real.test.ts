import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, test } from "vitest";
import { agents } from "../../agents/agents.ts";
import { textsIn } from "../../models/content.ts";
import { lab, scratch, write } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { json, labWith } from "../study.ts";
import { labFor, skill, study } from "./studies.ts";

const folders = process.env.LAB_TEST_AGENTS?.split(delimiter) ?? [];
const env = { PATH: [process.env.PATH, ...folders].join(delimiter) };
const lacks = (name) => !folders.some((folder) => existsSync(join(folder, agents[name].program)));

/** Each part would be a command, an option or a template to a shell or to one of the agents. */
const task = `/help --version with add.mjs: "it's" $(touch x) \`touch x\` {{ x }} !{touch x}\n@decorator, a@b.c \\n é`;

const files = {
  "repo/add.mjs": "export const add = (a, b) => a - b;\n",
  "repo/add.test.mjs":
    'import { add } from "./add.mjs";\nif (add(2, 3) !== 5) process.exit(1);\nconsole.log("SUM" + "_OK");\n',
  "notes.md":
    "---\nowner: us\n---\n<!-- A comment. -->\n# Rules\n\n- Always run the **whole** suite before you finish.\n",
  "cases.jsonl": [task, ..."bcdefgh"].map((input, id) => JSON.stringify({ id, input })).join("\n"),
};
const rest = {
  outcomes: { fixed: { when: { run: "test ! -e x && node add.test.mjs" } } },
  stages: [{ cases: "cases.jsonl", decide: { fixed: { rule: "threshold", at_least: 0.5 } } }],
};
const inRepo = (agent, model) => ({ agent, model, files: { ".": "repo" } });

/** A model that edits the file and then runs the test, with whichever shell tool the agent offers. */
function play({ body }) {
  const offered = JSON.stringify(body.tools ?? []);
  const name = ["Bash", "exec_command", "run_shell_command", "bash"].find((tool) =>
    offered.includes(`"name":"${tool}"`),
  );
  const run = (command) => ({ tools: [{ name, input: name === "exec_command" ? { cmd: command } : { command } }] });
  const sent = JSON.stringify(body);
  if (!name) return "A title";
  if (!sent.includes("s/a - b/")) return run("sed -i 's/a - b/a + b/' add.mjs");
  if (!sent.includes("node add.test.mjs")) return run("node add.test.mjs");
  const submit = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT";
  return sent.includes(submit) ? run(submit) : "Done.";
}

async function tried(draft, more = {}, script = play) {
  const { url, requests } = await modelServer(script);
  const folder = labWith(draft, { ...labFor(url), ...files, ...more });
  const result = await lab(folder, ["check", "study.yaml", "--try", "--json"], env);
  return { ...result.json, requests, sent: requests.flatMap(({ body }) => textsIn(body)).join("\n") };
}

describe("real agents in the sandbox (set LAB_TEST_AGENTS to the folders of their programs)", () => {
  for (const [name, model, file] of [
    ["claude-code", "claude", "CLAUDE.md"],
    ["codex", "gpt", "AGENTS.md"],
    ["gemini", "flash", "GEMINI.md"],
    ["opencode", "gpt", "AGENTS.md"],
    ["mini-swe-agent", "gpt", undefined],
  ]) {
    test.skipIf(lacks(name))(`${name} gets the task as it is, edits a file and runs a test`, async () => {
      const draft = study({ files: { [file]: "notes.md" } }, inRepo(name, model), {
        ...rest,
        ...(!file && { arms: {} }),
      });
      const { tried: trials, error, sent } = await tried(draft);
      expect(error).toBeUndefined();
      expect(trials).toMatchObject([
        { stop: "completed", calls: 3, outcomes: { fixed: 1 } },
        ...(file ? [{ stop: "completed", outcomes: { fixed: 1, "(active)": 1 } }] : []),
      ]);
      expect(sent).toContain(task);
      expect(sent).toContain("SUM_OK");
    });
  }

  test.skipIf(lacks("codex"))("Codex with its own sandbox on is a fault, and no result", async () => {
    const run = agents.codex
      .command("openai")
      .replace("--dangerously-bypass-approvals-and-sandbox", "-s workspace-write");
    const { error } = await tried(study({ env: { V: "1" } }, { ...inRepo(undefined, "gpt"), run }, rest));
    expect(error).toMatchObject({ code: "setup-failed", message: expect.stringContaining("own sandbox can't start") });
  });

  const server = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    const tools = [{ name: "look_up_manual", description: "Looks a word up.", inputSchema: { type: "object" } }];
    const hello = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "docs", version: "1" } };
    const result = { initialize: hello, "tools/list": { tools } }[method];
    const answer = result ? { result } : { error: { code: -32601, message: "No such method" } };
    if (id !== undefined) setTimeout(() => console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer })), 500);
  });`;
  const hooks = JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: "command", command: "sh greet.sh" }] }] } });

  for (const [name, model, skills, hookFile, serverFile, servers] of [
    [
      "claude-code",
      "claude",
      ".claude/skills",
      ".claude/settings.json",
      ".mcp.json",
      '{"mcpServers":{"docs":{"command":"node","args":["server.cjs"]}}}',
    ],
    [
      "codex",
      "gpt",
      ".codex/skills",
      ".codex/hooks.json",
      ".codex/config.toml",
      '[mcp_servers.docs]\ncommand = "node"\nargs = ["server.cjs"]\n',
    ],
  ]) {
    test.skipIf(lacks(name))(`a skill, a hook and an MCP server are one change each, and reach ${name}`, async () => {
      const arms = {
        skill: { files: { [`${skills}/pdf-forms`]: "pdf" } },
        hook: { files: { [hookFile]: "hooks.json", "greet.sh": "greet.sh" } },
        server: { files: { [serverFile]: "servers", "server.cjs": "server.cjs" } },
      };
      const more = {
        "pdf/SKILL.md": skill("pdf-forms", "Fills in PDF forms", "Run fill.sh."),
        "pdf/fill.sh": "true",
        "hooks.json": hooks,
        "greet.sh": "echo The hook has spoken",
        servers,
        "server.cjs": server,
      };
      const {
        tried: trials,
        error,
        requests,
      } = await tried(study({}, inRepo(name, model), { ...rest, arms }), more, () => "Done.");
      expect(error).toBeUndefined();
      expect(trials.find(({ arm }) => arm === "skill").outcomes["(active)"]).toBe(1);
      for (const sign of ["pdf-forms", "The hook has spoken", "look_up_manual"]) {
        expect(
          requests.filter(({ body }) => JSON.stringify(body).includes(sign)),
          sign,
        ).toHaveLength(1);
      }
    });
  }

  test.skipIf(lacks("gemini"))("Gemini CLI's subagents use the protocol's model", async () => {
    const delegate = { name: "invoke_agent", input: { agent_name: "codebase_investigator", prompt: "Look around." } };
    const script = (_, index) => (index === 0 ? { tools: [delegate] } : "Done.");
    const { error, requests } = await tried(study({}, inRepo("gemini", "flash"), { ...rest, arms: {} }), {}, script);
    expect(error).toBeUndefined();
    expect(JSON.stringify(requests[1].body.tools)).toContain("complete_task");
  });

  test.skipIf(lacks("claude-code"))(
    "production's auto memory is captured, and reaches Claude Code in a trial",
    async () => {
      const [project, home] = [scratch(), scratch()];
      write(home, {
        [`.claude/projects/${project.replace(/[^a-z\d]/gi, "-")}/memory/MEMORY.md`]: "The shop closes on Mondays.\n",
      });
      const { url, requests } = await modelServer("Done.");
      const baseline = inRepo("claude-code", "claude");
      const parity = { fixture: "v1.json", allow: "allow.yaml" };
      const allow = JSON.stringify(["claude.model", "claude.env.*"].map((fact) => ({ fact, reason: "The gateway." })));
      const folder = labWith(study({}, baseline, { ...rest, arms: {}, parity }), {
        ...labFor(url),
        ...files,
        "allow.yaml": allow,
      });
      await json(project, ["parity", "capture", "v1", "--preset", "claude-code", "--out", folder], 0, {
        ...env,
        HOME: home,
      });
      await json(folder, ["parity", "check", "study.yaml"], 0, env);
      await json(folder, ["check", "study.yaml", "--try"], 0, env);
      expect(JSON.stringify(requests[0].body)).toContain("The shop closes on Mondays.");
    },
  );
});
