import { expect, test } from "vitest";
import { lab, longTest } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { chat, settings } from "../../models/studies.ts";
import { frozen, problemOf } from "../../protocols/drafts.ts";
import { json, labWith, numbered, protocol } from "../../study.ts";
import { jsonLines, ran, study, unused } from "./studies.ts";

const price = { input: 3, output: 15 };
const agent = (script, baseline, rest) =>
  protocol(script, { baseline: { model: "small", files: ["chat.sh"], ...baseline }, contained: false, ...rest });

/** What `--try` expects a study to cost, over what it then costs. */
async function costRatio(draft, files, script, models) {
  const { url, requests } = await modelServer(script);
  const folder = labWith(draft, { "lab.yaml": settings(url, models), "chat.sh": chat, ...files });
  const checked = (await lab(folder, ["check", "study.yaml", "--try", "--json"])).json;
  requests.length = 0;
  await json(folder, ["register", "study.yaml"]);
  await lab(folder, ["run", "s"]);
  const spent = requests.map(script).reduce((sum, { usage }) => sum + (usage.input * 3 + usage.output * 15) / 1e6, 0);
  return { ratio: checked.cost / spent, checked };
}

longTest("--try counts a slow setup and a slow grader in its estimate of the time", async () => {
  const draft = protocol("echo yes", {
    baseline: { setup: "sleep 1" },
    outcomes: { ok: { when: { run: "sleep 1" } } },
    contained: false,
  });
  const { seconds, tried } = await json(labWith(draft, { "cases.csv": numbered(100) }), [
    "check",
    "study.yaml",
    "--try",
  ]);
  // Sleeping sets a floor under each part, however busy the machine is.
  expect(seconds).toBeGreaterThanOrEqual(400);
  expect(tried.map((each) => [each.setup_seconds >= 1, each.grading_seconds >= 1])).toEqual([
    [true, true],
    [true, true],
  ]);
  expect(seconds).toBeCloseTo(
    100 * tried.reduce((sum, each) => sum + each.setup_seconds + each.seconds + each.grading_seconds, 0),
  );
});

longTest.each([[{ tokens: 100_000 }], [{ dollars: 0.9 }]])(
  "a trial that meets its call limit is what --try estimates from, beside the limit %j",
  async (limit) => {
    const draft = agent("while sh chat.sh small-1 hi; do :; done", { limits: { calls: 2, ...limit } });
    const script = () => ({ text: "more", usage: { input: 100, output: 20 } });
    const { ratio, checked } = await costRatio(draft, {}, script, { small: { price } });
    expect(ratio).toBeCloseTo(1);
    expect(checked.warnings.some(({ code }) => code === "unreachable-limit")).toBe("dollars" in limit);
  },
);

longTest("--try allows for inputs that are longer than the first, and measures the judge", async () => {
  const cases = jsonLines([1, 2, 3, 4, 5, 6].map((n) => ({ input: `${n}`.repeat(n > 1 ? 8000 : 1) })));
  const draft = study({ when: { judge: { rubric: "Is it right?", model: "small" } } });
  const script = ({ body }) => ({
    text: body.response_format ? '{"reason": "So.", "verdict": "yes"}' : "fine",
    usage: { input: Math.ceil(JSON.stringify(body.messages).length / 4), output: 10 },
  });
  const { ratio } = await costRatio(draft, { "cases.jsonl": cases }, script, {
    small: { price, parameters: { max_tokens: 8000 } },
  });
  expect(ratio).toBeGreaterThan(0.8);
  expect(ratio).toBeLessThan(1.25);
});

test("a dollar limit that the call limit puts out of reach gets a warning before any trial", async () => {
  const files = { "lab.yaml": settings("http://127.0.0.1:9/v1", { small: { price } }), "chat.sh": "" };
  const warned = async (calls) => (await frozen(agent("true", { limits: { calls, dollars: 5 } }), files)).warnings;
  expect(await warned(2)).toContainEqual(
    expect.objectContaining({ message: expect.stringMatching(/limits.dollars \(5\).*limits.calls \(2\)/) }),
  );
  expect(await warned(50)).toEqual([]);
});

const roles = { model: { agent: "small", user: "large" } };

longTest("a cost or a count of tokens can leave out another role's calls", async () => {
  const script = "sh chat.sh $LAB_MODEL_AGENT $V; sh chat.sh $LAB_MODEL_USER hi";
  const outcomes = {
    own: { value: { cost: "agent" } },
    read: { value: { tokens: "agent" } },
    all: { value: "tokens" },
  };
  const draft = agent(script, roles, { outcomes, stages: [{ role: "pilot", cases: "cases.csv" }] });
  const usage = ({ prompt }) => ({ usage: { input: { old: 200, new: 100, hi: 5000 }[prompt], output: 0 } });
  const { folder, comparisons } = await ran(draft, { "chat.sh": chat, "cases.csv": numbered(2) }, usage, {
    small: { price },
    large: { price },
  });
  const { trials } = await json(folder, ["trials", "s"]);
  expect(trials.find(({ arm }) => arm === "new").outcomes).toEqual({ own: 0.0003, read: 100, all: 5100 });
  expect(comparisons.map(({ better }) => better)).toEqual(["lower", "lower", "lower"]);
  await json(folder, ["verify"]);
});

test.each([
  [{ cost: "agnet" }, {}, /"baseline" has no model in the role "agnet".*mean "agent"/],
  [{ cost: "agent" }, { arms: { new: { model: { agent: null } } } }, /"new" has no model in the role "agent"/],
])("a role that some arm lacks would look free, and is refused (%#)", async (value, rest, said) => {
  const draft = agent("true", roles, { outcomes: { ok: { value } }, ...rest });
  const { message, hint } = await problemOf(frozen(draft, { ...unused, "chat.sh": "" }));
  expect(`${message} ${hint}`).toMatch(said);
});
