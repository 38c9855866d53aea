import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Archive } from "../../../archive/ideas/archive.ts";
import { contained, long, scratch } from "../../lab.ts";
import { events, json } from "../../study.ts";
import { drafter, edit, idea, overnight, tickUntilIdle } from "./setup.ts";

const script = {
  grow: ({ failure }) =>
    failure.title.includes("python")
      ? {
          removals: [],
          changes: [
            idea("Use python3", "Rewrite python to python3.", { impact: 5 }),
            idea("Use pip3", "Rewrite pip to pip3."),
          ],
        }
      : {
          removals: [idea("Drop yarn", "Stop rewriting npm to yarn.")],
          changes: [idea("Same again", "Have python run as version 3.", { impact: 1, confidence: 1 })],
        },
  draft: ({ idea }) =>
    ({
      "Use python3": edit("add", "python => python3"),
      "Use pip3": edit("add", "pip => pip3"),
      "Drop yarn": edit("remove", "npm => yarn"),
      "Same again": edit("add", "python  =>  python3\n"),
    })[idea.title],
};

/** Kills its process just after it has written this many lines to the archive of ideas, or a few trials. */
const killer = `
const fs = require("node:fs");
const { writeFileSync } = fs;
let left = Number(process.env.WRITES);
let trials = 10 * left;
fs.writeFileSync = (file, text, ...rest) => {
  writeFileSync(file, text, ...rest);
  if (typeof file !== "number") return;
  if (/"(idea|topic)":"|"followed"|"growing"/.test(text) && --left === 0) process.kill(process.pid, "SIGKILL");
  if (left === 1 && /"trial-graded"/.test(text) && --trials === 0) process.kill(process.pid, "SIGKILL");
  if (left === 1 && /"study-registered"/.test(text)) process.kill(process.pid, "SIGKILL");
};
require("node:module").syncBuiltinESMExports();
`;

function endOf(folder) {
  const ideas = [...new Archive(folder).ideas.values()].sort((a, b) => (a.id < b.id ? -1 : 1));
  const studies = readdirSync(join(folder, "studies")).filter((name) => !name.startsWith("."));
  return {
    ideas: ideas.map(({ id, state, verdict, history }) => [id, verdict ?? state, history.map(({ type }) => type)]),
    studies: studies.map((id) => [id, events(folder, "stage-decided", id).map(({ comparisons }) => comparisons)]),
  };
}

long("a night of ticks", () => {
  contained(
    "goes from transcripts to findings and notices, and ends the same if killed",
    { timeout: 900_000 },
    async () => {
      const model = await drafter(script);
      const folder = overnight(model.url);
      await tickUntilIdle(folder);
      const { ideas } = await json(folder, ["ideas"]);
      const named = (title) => ideas.find((each) => each.title === title);
      const [helps, fails, removal, twin] = ["Use python3", "Use pip3", "Drop yarn", "Same again"].map(named);
      expect([helps.verdict, fails.verdict, removal.verdict]).toEqual(["helps", "does-not-help", "helps"]);
      expect(twin).toMatchObject({ state: "turned-away", study: null, reason: expect.stringContaining(helps.id) });

      const findings = await json(folder, ["findings", removal.id]);
      expect(findings.arms[1]).toMatchObject({ changes: ["files.rewrites.txt"], replicated: true });
      expect(findings.stages[0].comparisons[0]).toMatchObject({ pairs: 24, gained: 8, lost: 0 });
      expect(findings.limitations.join()).toContain('remove "npm => yarn" from files.rewrites.txt');
      expect(findings.stages[0].conditions.sandbox).toBe("bubblewrap");
      const followUps = ideas.filter(({ follows }) => follows === helps.id);
      expect(followUps.map(({ title, state }) => [title, state])).toEqual([
        ['Where tool is "npm": Use python3', "parked"],
      ]);
      const { history } = await json(folder, ["ideas", "show", helps.id]);
      expect(history.map(({ type }) => type).join()).toBe("added,found-novel,drafted,passed,registered,decided");

      const told = (lab) => readFileSync(join(lab, "notices.txt"), "utf8");
      for (const { id, verdict } of [helps, fails, removal])
        expect(told(folder)).toMatch(new RegExp(`${id}.*${verdict}`));
      const shown = ["grow", "novelty", "draft"].flatMap(model.asked).join();
      expect(shown).toContain("command not found");
      expect(shown).not.toMatch(/backfill|storybook|manage\.py/);
      expect(["grow", "novelty", "draft"].map((step) => model.asked(step).length)).toEqual([2, 4, 4]);
      const paid = model.requests.length;
      expect(await tickUntilIdle(folder)).toEqual([]);
      expect(model.requests.length).toBe(paid);

      const killed = overnight(model.url);
      const preload = join(scratch({ "killer.cjs": killer }), "killer.cjs");
      let ticks = 0;
      await tickUntilIdle(killed, () => ({ NODE_OPTIONS: `--require ${preload}`, WRITES: String(1 + (ticks++ % 3)) }));
      expect(ticks).toBeGreaterThan(20);
      expect(endOf(killed)).toEqual(endOf(folder));
      for (const { id } of [helps, fails, removal]) expect(told(killed)).toContain(id);
      await json(killed, ["verify"]);
    },
  );
});
