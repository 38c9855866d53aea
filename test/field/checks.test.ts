import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { at } from "../clock.ts";
import { lab, long, root, scratch, write } from "../lab.ts";
import { json, labWith, protocol } from "../study.ts";
import { csv, daily, generated, on, transcript } from "./production.ts";

const told = (folder) => readFileSync(join(folder, "told.txt"), "utf8");
const settings = "require: []\nnotify: { command: cat >> told.txt }\n";

/** Runs a command on a day that is counted from the release. */
const runner =
  (folder) =>
  (days, args, status = 0) =>
    json(folder, args, status, at(on(days)));

async function handedOff(field, more) {
  const draft = protocol("[ $V = new ] && echo yes || echo no", { field });
  const folder = labWith(draft, { "lab.yaml": settings + more });
  const run = runner(folder);
  await run(-3, ["register", "study.yaml"]);
  await run(-3, ["run", "s"]);
  return { folder, run };
}

long("a shipped result", () => {
  test("goes through a question and grooming to a check that is too early, then holds, and stays so", async () => {
    const field = { measure: "Lost", better: "lower", min_effect: 0.05, projections: { cost: "+10%" } };
    const { folder, run } = await handedOff(field, "telemetry: { files: t.csv }\n");
    const telemetry = (days, after, later = after) =>
      csv(
        daily(-28, days, (date, place) => ({
          lost: place < (date < 0 ? 10 : date < 14 ? after : later),
          cost: date < 0 ? 2 : 3,
        })),
      );
    expect((await run(-2, ["handoff", "show", "s"])).text).toContain("after 14, 28 and 56 days");
    expect((await run(-2, ["handoff", "ask", "s", "Does it need a flag?"])).status).toBe("question");
    await run(-2, ["handoff", "answer", "s", "No."]);
    expect((await run(-1, ["handoff", "groom", "s"])).status).toBe("groomed");
    await run(1, ["handoff", "ship", "s", "--release", "v2", "--on", on(0)]);

    write(folder, { "t.csv": telemetry(1, 9) });
    expect((await run(1, ["field"])).checks).toMatchObject([{ verdict: "too-early", reason: "not-due", next: on(14) }]);
    write(folder, { "t.csv": telemetry(14, 9) });
    const chores = async (days) => (await run(days, ["tick"])).chores.map(({ chore }) => chore);
    expect(await chores(13)).not.toContain("field");
    expect(await chores(14)).toContain("field");
    // Better data don't buy a second try at the same look.
    write(folder, { "t.csv": telemetry(15, 0) });
    const [early] = (await run(15, ["field", "s"])).checks;
    expect(early).toMatchObject({ verdict: "too-early", next: on(28), look: { number: 1, after: { mean: 0.45 } } });

    write(folder, { "t.csv": telemetry(30, 9, 5) });
    await run(30, ["tick"]);
    write(folder, { "t.csv": telemetry(60, 19) });
    const [held] = (await run(60, ["field"])).checks;
    expect(held).toMatchObject({ verdict: "held", final: true, next: null });
    expect(held.look).toMatchObject({ number: 2, after: { conversations: 560 }, projections: [{ result: "above" }] });
    expect(told(folder)).toMatch(/too-early.*held \(flagged: trend\): "lost" was 50.0% in 560 conversations/s);
  });

  test("with no data tells someone; from transcripts since deleted, it does not hold and becomes a failure", async () => {
    const field = { measure: "tool-error", from: "transcripts", better: "lower", margin: 0.05, days: 7 };
    const projections = { prompt_tokens: "-100", cost: "0%" };
    const more =
      "transcripts: [logs]\nmodels: { m: { api: anthropic, name: large, price: { input: 3, output: 15 } } }\n";
    const { folder, run } = await handedOff({ ...field, projections }, more);
    const logs = (from, to, failing, tokens) => {
      for (const { session_id: id, timestamp, fails } of daily(from, to, (_, place) => ({ fails: place < failing }))) {
        write(folder, { [`logs/${id}.jsonl`]: transcript(id, timestamp, `Task ${id}`, [["make", fails]], tokens) });
      }
    };
    logs(-7, 0, 2, 1000);
    await run(0.1, ["handoff", "ship", "s", "--release", "v2", "--on", on(0)]);
    await run(0.1, ["tick"]);
    await run(8, ["tick"]);
    expect(told(folder).match(/No conversation from/g)).toHaveLength(1);
    await run(50, ["tick"]);
    expect(told(folder)).toContain("The tick has stopped trying");
    expect(JSON.stringify((await run(50, ["status"])).waiting)).toContain("is held up");

    rmSync(join(folder, "logs"), { recursive: true });
    logs(0, 7, 12, 900);
    const [check] = (await run(51, ["field"])).checks;
    expect(check).toMatchObject({ verdict: "did-not-hold", look: { before: { mean: 0.1 }, after: { mean: 0.6 } } });
    expect(check.look.projections).toMatchObject([
      { measure: "cost", before: expect.closeTo(0.00315, 9), result: "below" },
      { measure: "prompt_tokens", result: "consistent" },
    ]);
    await run(52, ["field"]);
    expect((await run(52, ["handoff", "list"])).handoffs).toMatchObject([{ status: "shipped", field: "did-not-hold" }]);
    expect(readFileSync(join(folder, "archive/failures.jsonl"), "utf8").match(/"kind":"did-not-hold"/g)).toHaveLength(
      1,
    );
    await run(52, ["verify"]);
  });

  test("in the example gives what the page shows", async () => {
    const folder = scratch({ "telemetry.csv": generated(12) });
    cpSync(join(root, "examples/field"), folder, { recursive: true });
    await json(folder, ["register", "study.yaml"]);
    await json(folder, ["run"]);
    await json(folder, ["handoff", "ship", "any-case", "--release", "v2", "--on", "2026-03-02"]);
    const lines = (await lab(folder, ["field"])).stdout.split("\n");
    expect(lines[1]).toMatch(/^ {2}held/);
    expect(readFileSync(join(root, "docs/field.md"), "utf8")).toContain(lines[1]);
  });
});
