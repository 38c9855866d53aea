import { expect, test } from "vitest";
import { long } from "../../lab.ts";
import { modelServer } from "../../model-server.ts";
import { events, finished, json, numbered, protocol, registered } from "../../study.ts";

const ten = { "cases.csv": numbered(10) };
/** Like a test runner, it exits 2 on a syntax error in what the subject left. */
const tests = (more = {}) => ({ ok: { when: { run: "sh solution.sh", ...more } } });
const leaves = (where, code) => `if ${where}; then echo '${code}'; else echo true; fi >solution.sh`;
const armIn = (findings, name) => findings.stages[0].arms.find(({ arm }) => arm === name);

long("a grader that fails", () => {
  test.each([
    ["a syntax error", "if then", 6, /exit status 2/],
    ["code that hangs the tests", "sleep 600", 6, /out-of-time/],
    ["a syntax error in every case", "if then", 10, /exit status 2/],
  ])("on %s counts against the arm, which is never run again", async (_, code, count, error) => {
    const draft = protocol(leaves(`[ $V = new -a $n -le ${count} ]`, code), { outcomes: tests({ seconds: 2 }) });
    const folder = await registered(draft, ten);
    await json(folder, ["run", "s", "--jobs", "6"]);
    const findings = await json(folder, ["findings", "s"]);
    expect(findings.verdict).toBe("harms");
    expect(findings.stages[0].comparisons).toMatchObject([{ pairs: 10, lost: count, void: 0 }]);
    expect(armIn(findings, "new").faults).toEqual([]);
    expect(armIn(findings, "new").stops[0]).toEqual({ stop: "ungradable", count, error: expect.stringMatching(error) });
    expect(events(folder, "trial-ran")).toHaveLength(20);
    await json(folder, ["verify"]);
  });

  test("in a sequence costs the arm that case alone", async () => {
    const draft = protocol(leaves("[ $V = new -a $((n % 3)) = 1 ]", "if then"), {
      outcomes: tests(),
      stages: [{ role: "pilot", cases: "cases.csv", sequence: "user" }],
    });
    const { folder, comparisons } = await finished(draft, {
      "cases.csv": numbered(9, (n) => ({ user: Math.ceil(n / 3) })),
    });
    expect(comparisons).toMatchObject([{ pairs: 9, lost: 3, void: 0 }]);
    expect(events(folder, "trial-ran")).toHaveLength(18);
  });

  test("on the baseline's output alone makes no arm look good", async () => {
    const { comparisons } = await finished(protocol(leaves("[ $V = old ]", "if then"), { outcomes: tests() }), ten);
    expect(comparisons).toMatchObject([{ verdict: "inconclusive", reason: "baseline-crashed" }]);
  });

  test("is not cleared by an arm in which an earlier test kept it from running", async () => {
    const outcomes = { ok: { when: { output: { equals: "yes" }, run: "pytset" } } };
    const folder = await registered(protocol("[ $V = new ] && echo yes || echo no", { outcomes }));
    expect((await json(folder, ["run", "s"], 3)).studies).toMatchObject([{ pause: { code: "grader-failed" } }]);
    expect(events(folder, "trial-ungradable")).toEqual([]);
  });

  test("from the middle of a pair on is an outage, and blames neither arm", async () => {
    // The grader's service answers seven times, which is three pairs and a half, and then goes down.
    let answers = 7;
    const { url } = await modelServer(() => (answers-- > 0 ? "up" : { status: 500 }));
    const run = `read said; curl -sf -d {} ${url}/chat/completions || exit 3; [ $said = new ]`;
    const draft = protocol("echo $V", { baseline: { network: true }, outcomes: { ok: { when: { run } } } });
    const folder = await registered(draft, ten);
    const { studies } = await json(folder, ["run", "s", "--jobs", "1"], 3);
    expect(studies).toMatchObject([{ pause: { code: "grader-failed" } }]);
    answers = 100;
    await json(folder, ["run", "s"]);
    const { stages } = await json(folder, ["findings", "s"]);
    expect(stages[0].comparisons).toMatchObject([{ gained: 10, void: 0, verdict: "helps" }]);
    expect(events(folder, "trial-ungradable")).toEqual([]);
  });
});
