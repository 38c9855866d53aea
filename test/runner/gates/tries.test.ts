import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { long, write } from "../../lab.ts";
import { finished, json, numbered, protocol } from "../../study.ts";

const script = '[ "$V" = new ] && echo yes || echo no';
const stages = [{ cases: "cases.csv" }, { id: "held-out", role: "replication", cases: "held.csv" }];

long("counting the tries", () => {
  test("a new id, new names, respaced cases and deleting the first study hide nothing", async () => {
    const { folder, findings } = await finished(protocol(script, { stages }), {
      "held.csv": numbered(8, undefined, 21),
    });
    expect(findings).toMatchObject({ tries: [], answer: expect.stringContaining("replicated on fresh cases") });

    const again = async (id, more = {}) => {
      write(folder, {
        "next.yaml": stringify(protocol(script, { id, stages, arms: { other: { env: { V: "new" } } }, ...more })),
      });
      const { warnings } = await json(folder, ["register", "next.yaml"]);
      await json(folder, ["run", id]);
      return { ...(await json(folder, ["findings", id])), atRegistration: warnings };
    };
    write(folder, { "cases.csv": `id,input\n${[1, 2, 3, 4, 5, 6, 50, 51].map((n) => `c${n}," ${n}"\n`).join("")}` });
    const second = await again("second");
    expect(second.tries).toEqual([
      {
        study: "s",
        verdict: "helps",
        same_arms: ["other"],
        stages: [
          { stage: "main", role: "test", shared: 6, cases: 8 },
          { stage: "held-out", role: "replication", shared: 8, cases: 8 },
        ],
      },
    ]);
    expect(second.atRegistration.map(({ code }) => code)).toContain("tried-before");
    expect(second.answer).toContain('not been replicated: "s" had made the same comparison');
    expect(readFileSync(join(folder, "studies/second/findings.md"), "utf8")).toMatch(
      /try 2 of "other" on these cases, after "s" \(helps\)/,
    );

    rmSync(join(folder, "studies/s"), { recursive: true });
    const third = await again("third");
    expect(third.tries.map(({ study, verdict, deleted }) => [study, verdict, deleted])).toEqual([
      ["s", "helps", true],
      ["second", "helps", undefined],
    ]);

    rmSync(join(folder, "studies/third"), { recursive: true });
    expect((await again("third")).tries.at(-1)).toMatchObject({ study: "third", verdict: "helps", deleted: true });

    rmSync(join(folder, "archive"), { recursive: true });
    const fourth = await again("fourth");
    expect(fourth.tries.map(({ study }) => study).sort()).toEqual(["s", "second", "third"]);
    expect(fourth.warnings.join()).toContain('"s" (helps, deleted) may have run these cases too');
  });

  test("held-out cases stay fresh if the earlier study never reached them", async () => {
    const { folder } = await finished(protocol("echo no", { stages }), { "held.csv": numbered(8, undefined, 21) });
    write(folder, { "next.yaml": stringify(protocol(script, { id: "t", stages })) });
    await json(folder, ["register", "next.yaml"]);
    await json(folder, ["run"]);
    const { tries, answer, warnings, limitations } = await json(folder, ["findings", "t"]);
    expect(tries).toMatchObject([{ study: "s", verdict: "inconclusive", same_arms: [], stages: [{ stage: "main" }] }]);
    expect(answer).toContain("replicated on fresh cases");
    expect(warnings).toEqual([]);
    expect(limitations.join()).toContain('these cases before, in "s" (inconclusive)');
  });
});
