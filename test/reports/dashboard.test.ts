import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { lab, long, main, scratch } from "../lab.ts";
import { json, protocol, registered } from "../study.ts";

const noTmux = spawnSync("tmux", ["-V"]).status !== 0;

test("--watch is refused without a terminal", async () => {
  const { status, stderr } = await lab(scratch({ "lab.yaml": "" }), ["status", "--watch"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("needs a terminal")]);
});

long("the dashboard", () => {
  test.skipIf(noTmux)(
    "follows a study, opens its trials, survives resizing and restores the terminal (needs tmux)",
    async () => {
      const folder = await registered(protocol(`[ $V = new ] && echo yes || printf 'no \\033[2J'`));
      const server = ["-u", "-f", "/dev/null", "-S", join(scratch(), "tmux")];
      const tmux = (...args) => spawnSync("tmux", [...server, ...args], { encoding: "utf8" }).stdout;
      const shows = (pattern) =>
        vi.waitFor(() => expect(tmux("capture-pane", "-p")).toMatch(pattern), { timeout: 60_000, interval: 100 });
      const after = (key, pattern) => {
        tmux("send-keys", key);
        return shows(pattern);
      };
      const command = `echo before; CI=1 '${process.execPath}' '${main}' status --watch; echo "status $?"; stty -a; sleep 600`;
      tmux("new-session", "-d", "-x", "100", "-y", "24", "-c", folder, command);
      onTestFinished(() => void tmux("kill-session"));

      await shows(/❯ s +registered/);
      await after("Enter", /No verdict yet/);
      await json(folder, ["run", "s"]);
      await shows(/Verdict: helps\./);
      await after("Enter", /8 among 16 trials[\s\S]*❯ gained/);
      await after("Enter", /no \\u001b\[2J +│ yes/);
      tmux("resize-window", "-x", "40", "-y", "7");
      await shows(/^[^│]*esc back.*%\s*$/);
      await after("Escape", /❯ gained[\s\S]* 1\/8/);
      await after("Tab", / 1\/16/);
      await after("End", /❯ completed[\s\S]* 16\/16/);
      tmux("resize-window", "-x", "100", "-y", "24");
      await shows(/16 trials\.[\s\S]*↑↓ choose/);
      await after("q", /^before\nstatus 0\n[\s\S]* icanon .* echo /);
      expect(tmux("display-message", "-p", "#{alternate_on} #{cursor_flag}").trim()).toBe("0 1");
    },
  );
});
