import { expect, test } from "vitest";
import { lab, long, write } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { events, json, numbered, registered } from "../../study.ts";
import { amend, rerun, runs } from "./changes.ts";

/** A study whose `max_tokens` is too low for any answer to be right, and whose provider serves `calls` at a time. */
async function mistaken(draft = prompts(), files = {}) {
  let left = 0;
  const { url } = await modelServer(({ prompt, body }) => {
    if (left-- <= 0) return { status: 401 };
    return prompt.startsWith("new") && (body.max_tokens ?? body.max_completion_tokens) >= 100 ? "yes" : "no";
  });
  const withTokens = (max_tokens) => ({ "lab.yaml": settings(url, { small: { parameters: { max_tokens } } }) });
  const folder = await registered(draft, { "cases.csv": numbered(40), ...withTokens(10), ...files });
  return {
    folder,
    correct(tokens, next = draft, ...more) {
      write(folder, withTokens(tokens));
      return amend(folder, next, more);
    },
    serve(calls) {
      left = calls;
      return lab(folder, ["run", "s", "--jobs", "1"]);
    },
  };
}

long("a setting that is corrected in all arms alike", () => {
  test("early in a stage restarts it, as a deviation, and the wrong version neither runs on nor caps the verdict", async () => {
    const { folder, correct, serve } = await mistaken();
    await serve(6);
    expect(await correct(100)).toMatchObject({ kind: "restart", outdated: { trials: 6, displayed: 0 } });
    const { trials } = await json(folder, ["trials", "s", "--of", "1"]);
    expect(JSON.stringify(trials)).not.toMatch(/"ok":\d|"output":"no"/);
    await serve(1000);
    const findings = await rerun(folder);
    expect(findings).toMatchObject({ verdict: "helps", post_hoc: false, tuned: false });
    expect(findings.versions).toMatchObject([{ verdict: null, binds: false }, { verdict: "helps" }]);
    expect(findings.deviations.at(-1).what).toContain("restarted, and its trials (6) archived");
    expect(findings.warnings.join()).toContain("second try");
    expect(runs(folder)).toBe(6 + 80);
    await json(folder, ["verify"]);
  });

  test("is post hoc with any other change, after the first fifth, and the second time", async () => {
    const { correct, serve } = await mistaken();
    const kindOf = async (...given) => (await correct(...given, "--dry-run")).kind;
    await serve(6);
    expect(await kindOf(100, prompts({ arms: { new: { prompt: "newer {{input}}" } } }))).toBe("post-hoc");
    expect(await kindOf(100, prompts({ stages: [{ cases: "cases.csv", alpha: 0.1 }] }))).toBe("post-hoc");
    expect((await correct(50)).kind).toBe("restart");
    await serve(2);
    expect(await kindOf(100, prompts())).toBe("post-hoc");

    const late = await mistaken();
    await late.serve(17);
    expect((await late.correct(100)).kind).toBe("post-hoc");
  });

  test("restarts a later stage only if the stage that was read stays as it is", async () => {
    const decide = { ok: { rule: "helps" } };
    const later = (seconds) => ({
      id: "again",
      role: "confirmation",
      cases: "more.csv",
      repeats: 1,
      decide,
      with: { limits: { seconds } },
    });
    const draft = (seconds) => prompts({ stages: [{ cases: "cases.csv" }, later(seconds)] });
    const files = { "cases.csv": numbered(8), "more.csv": numbered(40, undefined, 11) };
    const { folder, correct, serve } = await mistaken(draft(5), files);
    expect((await correct(100)).kind).toBe("planned");
    await serve(16 + 4);
    expect((await correct(200, draft(5), "--dry-run")).kind).toBe("post-hoc");
    expect((await correct(100, draft(50))).kind).toBe("restart");
    await serve(1000);
    expect((await rerun(folder)).verdict).toBe("helps");
    expect(events(folder, "trial-ran").filter(({ stage }) => stage === "main")).toHaveLength(16);
  });
});
