import { expect, test } from "vitest";
import { stringify } from "yaml";
import { contained, lab, long, root, scratch, write } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { prompts, settings } from "../../models/studies.ts";
import { events, json, labWith, numbered, protocol, registered, withoutBubblewrap } from "../../study.ts";

const pauseOf = async (folder, status = 1, env = {}) =>
  (await json(folder, ["run", "s"], status, env)).studies[0].pause;
const helps = "[ $V = new ] && echo yes || echo no";

long("one model that answers for two", () => {
  const swap = prompts({
    baseline: { model: "large", prompt: "{{input}}" },
    arms: { new: { model: "small" } },
    stages: [{ cases: "cases.csv", decide: { ok: { rule: "no-harm", margin: 0.2 } } }],
  });
  const cases = { "cases.csv": numbered(40) };

  test.each(["large-1", "small-1"])("pauses a swap, and what %s answered does not count later", async (only) => {
    let isFixed = false;
    const { url } = await modelServer(({ body, prompt }) => {
      const model = isFixed ? body.model : only;
      return { model, text: model === "large-1" && prompt % 4 > 0 ? "yes" : "no" };
    });
    const folder = await registered(swap, { ...cases, "lab.yaml": settings(url, { small: {}, large: {} }) });
    for (const _ of [1, 2]) {
      expect(await pauseOf(folder)).toMatchObject({
        code: "same-model",
        message: expect.stringContaining(`${only} answered both`),
        hint: expect.stringContaining("`url`"),
      });
    }
    isFixed = true;
    await json(folder, ["run", "s"]);
    const { stages, deviations } = await json(folder, ["findings", "s"]);
    expect(stages[0].comparisons).toMatchObject([{ pairs: 40, lost: 30, verdict: "harms" }]);
    expect(deviations).toHaveLength(1);
    await json(folder, ["verify"]);
  });

  test.each([
    ["two names of a snapshot are compared under other parameters", "m-latest", { temperature: 0 }, undefined],
    ["two names of a snapshot leave nothing to compare", "m", undefined, /one snapshot/],
    ["a longer name is another model, whatever its parameters", "m-mini", { temperature: 0 }, /answers any name/],
  ])("%s", async (_, name, parameters, hint) => {
    const { url } = await modelServer({ model: "m-2026-01-31", text: "yes" });
    const models = { large: { name: "m-2026-01-31" }, small: { name, parameters } };
    const folder = await registered(swap, { "lab.yaml": settings(url, models) });
    expect((await pauseOf(folder, hint ? 1 : 0))?.hint).toEqual(hint && expect.stringMatching(hint));
  });

  test("pauses a stage whose `with` is answered by the earlier stage's model", async () => {
    let model = "small-1";
    const { url } = await modelServer(({ prompt, body }) => ({
      text: prompt.startsWith("new") ? "yes" : "no",
      model: model ?? body.model,
    }));
    const confirmation = { role: "confirmation", repeats: 1, decide: { ok: { rule: "helps" } } };
    const stages = [
      { cases: "cases.csv" },
      { id: "big", cases: "more.csv", with: { model: "large" }, ...confirmation },
    ];
    const files = { "more.csv": numbered(20, undefined, 11), "lab.yaml": settings(url, { small: {}, large: {} }) };
    const folder = await registered(prompts({ stages }), files);
    expect((await pauseOf(folder)).message).toMatch(
      /asks for large-1 and stage "main" for small-1.*small-1 answered both/,
    );
    model = undefined;
    expect((await json(folder, ["run", "s"])).studies).toMatchObject([{ verdict: "helps" }]);
    expect((await json(folder, ["findings", "s"])).stages[1].conditions.answered).toEqual({ large: "large-1" });
  });
});

long("an arm that another model answers now and then", () => {
  test("gets no pass from the pauses that have those trials run again", async () => {
    const seen = new Set();
    const { url } = await modelServer(({ prompt }) => {
      const [arm, n] = prompt.split(" ");
      // Its first try at some cases goes to a fallback, though never the stage's very first.
      const fallsBack = seen.size > 0 && arm === "new" && n <= 4 && !seen.has(prompt);
      seen.add(prompt);
      return { model: fallsBack ? "fallback" : "small-1", text: arm === "new" ? "yes" : "no" };
    });
    const folder = await registered(prompts(), { "cases.csv": numbered(7), "lab.yaml": settings(url) });
    for (let runs = 0; runs < 5 && (await lab(folder, ["run", "s", "--jobs", "1"])).status !== 0; runs++);
    const { stages } = await json(folder, ["findings", "s"]);
    expect(stages[0].comparisons).toMatchObject([{ gained: 7, verdict: "inconclusive", reason: "one-sided-faults" }]);
  });
});

long("a command that can't start", () => {
  test("pauses every run until it is there, and its failures never count", async () => {
    const tools = scratch();
    const script = `[ $V = old ] || $(cat tools/agent || echo absent) || exit; ${helps}`;
    const draft = protocol(script, { baseline: { mounts: { tools } } });
    const folder = await registered(draft);
    for (const _ of [1, 2]) expect((await pauseOf(folder)).code).toBe("cannot-run");
    write(tools, { agent: "true" });
    await json(folder, ["run", "s"]);
    const { stages } = await json(folder, ["findings", "s"]);
    expect(stages[0].comparisons).toMatchObject([{ gained: 8, verdict: "helps" }]);
  });

  test("crashes in every arm pause each stage once, and are then counted", async () => {
    const stages = [
      { id: "try", role: "pilot", cases: "cases.csv" },
      { id: "main", cases: "more.csv" },
    ];
    const files = { "cases.csv": numbered(12), "more.csv": numbered(12, undefined, 21) };
    const folder = await registered(protocol("exit 1", { stages }), files);
    for (const status of [1, 1, 0]) await json(folder, ["run", "s", "--jobs", "1"], status);
    expect(events(folder, "paused").map(({ code }) => code)).toEqual(["cannot-run", "cannot-run"]);
    expect((await json(folder, ["findings", "s"])).verdict).toBe("inconclusive");
  });
});

long("a machine with no bubblewrap", () => {
  const cheat = (folder, rest) =>
    protocol(`[ $V = new ] && grep "^$n," ${folder}/cases.csv | cut -d, -f3; true`, {
      outcomes: { ok: { when: { output: { equals: "{{answer}}" } } } },
      ...rest,
    });
  const answers = { "cases.csv": numbered(8, (n) => ({ answer: n * n })) };

  test("refuses to check or register a protocol, unless it says `contained: false`", async () => {
    const folder = labWith("", answers);
    write(folder, { "study.yaml": stringify(cheat(folder, { contained: true })) });
    for (const command of ["check", "register"]) {
      const { status, stderr } = await lab(folder, [command, "study.yaml"], withoutBubblewrap());
      expect([status, stderr]).toEqual([2, expect.stringMatching(/no user namespaces.*`contained: false`/s)]);
    }
    write(folder, { "study.yaml": stringify(cheat(folder, { contained: false })) });
    await json(folder, ["register", "study.yaml"], 0, withoutBubblewrap());
    await json(folder, ["run", "s"], 0, withoutBubblewrap());
    expect(events(folder, "stage-started")).toMatchObject([{ sandbox: "process" }]);
  });

  contained("runs no trial of a study that was registered elsewhere with the defaults", async () => {
    const folder = labWith("", answers);
    write(folder, { "study.yaml": stringify(cheat(folder)) });
    await json(folder, ["register", "study.yaml"]);
    const pause = await pauseOf(folder, 3, withoutBubblewrap());
    expect(pause).toMatchObject({ code: "no-container", hint: expect.stringContaining("`contained: false`") });
    expect(events(folder, "trial-ran")).toEqual([]);
    expect((await json(folder, ["run", "s"])).studies).toMatchObject([{ verdict: "inconclusive" }]);
  });

  test("runs the demo and the starter, and accepts the examples", async () => {
    const [folder, env] = [scratch(), withoutBubblewrap()];
    expect((await json(folder, ["demo"], 0, { ...env, TMPDIR: scratch() })).ended).not.toBeNull();
    await json(folder, ["init"]);
    await json(folder, ["register", "protocols/starter.yaml"], 0, env);
    expect((await json(folder, ["run"], 0, env)).studies).toMatchObject([{ state: "ended" }]);
    await json(folder, ["check", `${root}examples/field/study.yaml`], 0, env);
  });
});
