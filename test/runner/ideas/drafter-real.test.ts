import { describe, expect } from "vitest";
import { Archive } from "../../../archive/ideas/archive.ts";
import { contained } from "../../lab.ts";
import { json } from "../../study.ts";
import { overnight } from "./setup.ts";

const url = process.env.LAB_TEST_MODEL;

describe.skipIf(!url)("a real drafter (set LAB_TEST_MODEL)", () => {
  contained("answers with an edit of the permitted part, or declines", { timeout: 900_000 }, async () => {
    const folder = overnight(url, (settings) => {
      settings.roles = { drafter: "local" };
      settings.models.local.parameters = { temperature: 0, max_tokens: 120 };
    });
    const change = 'Add the rule "python => python3".';
    const { id } = await json(folder, ["ideas", "add", change, "--prediction", "Python commands run."]);
    const { chores } = await json(folder, ["tick"]);
    const { state, history } = new Archive(folder).get(id);
    expect(chores[0]).toMatchObject({ chore: "draft", did: expect.stringContaining(id) });
    expect(state).not.toBe("open");
    const answers = history.filter(({ type, reason }) => type === "drafted" || reason?.includes("found no edit"));
    expect(answers).not.toEqual([]);
  });
});
