import { describe, expect, test } from "vitest";
import { lab, write } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { json, labWith, numbered } from "../../study.ts";

const { LAB_TEST_MODEL: url } = process.env;

describe.skipIf(!url)("a real model at the gates (set LAB_TEST_MODEL)", () => {
  test.each(["reviewer", "critic"])(
    "as %s, whatever it says is kept and does no damage",
    { timeout: 600_000 },
    async (role) => {
      const subject = await modelServer(({ prompt }) => (prompt.startsWith("new") ? "yes" : "no"));
      const tiny = { url, parameters: { temperature: 0, max_tokens: 16 } };
      const folder = labWith(prompts(), { "cases.csv": numbered(5) });
      write(folder, { "lab.yaml": settings(subject.url, { small: {}, tiny }, { roles: { [role]: "tiny" } }) });
      await json(folder, ["register", "study.yaml"]);
      const [turn] = (await lab(folder, ["run", "s", "--json"])).json.studies;
      const { verdict, gates, cost } = await json(folder, ["findings", "s"]);

      const { status, unusable, model } = role === "critic" ? gates.critiques[0] : gates.review;
      const follows = { passed: "helps", stands: "helps", refuted: "refuted", blocked: null, awaited: null };
      expect(verdict).toBe(follows[status]);
      if (status === "awaited") expect([turn.pause.code, unusable.length]).toEqual([`${role}-unusable`, 3]);
      else expect(model).toBeTruthy();
      expect(cost.tokens).toBeGreaterThan(500);
      await json(folder, ["verify"]);
    },
  );
});
