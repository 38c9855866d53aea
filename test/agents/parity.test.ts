import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { agents } from "../../agents/agents.ts";
import { lab, long, scratch, write } from "../lab.ts";
import { json, labWith } from "../study.ts";
import { labFor, study, withPrograms } from "./studies.ts";

const installed = () =>
  withPrograms(
    Object.fromEntries(Object.values(agents).map(({ program }) => [program, "#!/bin/sh\necho This is version 1.2.3"])),
  );

long("parity presets", () => {
  test.each([
    ["codex", "gpt", "AGENTS.md", { ".codex/config.toml": 'model = "gpt-1"\nmodel_reasoning_effort = "high"\n' }, {}],
    ["gemini", "flash", "GEMINI.md", { ".gemini/settings.json": '{ "model": { "name": "flash-1" } }' }, {}],
    ["opencode", "claude", "AGENTS.md", { ".config/opencode/opencode.json": '{ "model": "anthropic/claude-1" }' }, {}],
    ["mini-swe-agent", "claude", "mini.yaml", {}, { MSWEA_MODEL_NAME: "anthropic/claude-1" }],
  ])(
    "%s's is copied in and matches, until the model or a file differs",
    async (agent, model, file, inHome, variables) => {
      const env = installed();
      const arm = { env: { V: "1" } };
      const draft = (keys) => study(arm, { agent, model, ...keys }, { parity: "v1.json" });
      const drifted = stringify(
        draft({ model: agent === "gemini" ? model : "responses", files: { [file]: "other.txt" } }),
      );
      const folder = labWith(draft(), { ...labFor(), "drifted.yaml": drifted, "other.txt": "rule: spaces\n" });
      const home = scratch({ ...inHome, ".codex/auth.json": '{ "token": "of-the-account" }' });
      const args = ["parity", "capture", "v1", "--preset", agent, "--out", folder];
      const { facts } = await json(scratch({ [file]: "rule: tabs\n" }), args, 0, { ...env, ...variables, HOME: home });
      const { program, parity } = agents[agent];
      expect(facts).toMatchObject({
        [`${parity.prefix}.model`]: `${model}-1`,
        [`probes.${program}-version`]: expect.stringContaining("1.2.3"),
      });
      expect(readFileSync(join(folder, "v1.json"), "utf8")).not.toContain("of-the-account");

      await json(folder, ["parity", "check", "study.yaml"], 0, env);
      const { status, stdout } = await lab(folder, ["parity", "check", "drifted.yaml"], env);
      expect([status, stdout]).toEqual([1, expect.stringContaining(file)]);
      if (agent !== "gemini")
        expect(stdout).toContain(`'s model is "${model}-1" in production, and "responses-1" in the lab.`);
    },
  );

  test("Claude Code's watches AGENTS.md and auto memory, but an older fixture is compared as it was", async () => {
    const [project, home] = [scratch({ "AGENTS.md": "Use tabs.\n" }), scratch()];
    write(home, {
      [`.claude/projects/${project.replace(/[^a-z\d]/gi, "-")}/memory/MEMORY.md`]: "Closed on Mondays.\n",
    });
    const env = { ...installed(), HOME: home };
    const capture = ["parity", "capture", "v1", "--preset", "claude-code", "--out", "."];
    const watched = ["files.AGENTS.md", "files.~/.claude/projects/-trial-work/memory/MEMORY.md"];
    expect(Object.keys((await json(project, capture, 0, env)).facts)).toEqual(expect.arrayContaining(watched));

    const fixture = JSON.parse(readFileSync(join(project, "v1.json"), "utf8"));
    for (const fact of watched) delete fixture.facts[fact];
    write(project, { "v1.json": JSON.stringify({ ...fixture, format: 2, files: {} }) });
    expect((await json(project, capture, 0, env)).changes).toEqual([]);
  });
});
