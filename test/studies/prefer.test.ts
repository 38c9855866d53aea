import { expect, test } from "vitest";
import { long } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { prompts, settings } from "../models/studies.ts";
import { events, finished, json, labWith, numbered, protocol, registered } from "../study.ts";

const prefer = (more = {}) => ({ nicer: { prefer: { rubric: "Which reply is clearer?", model: "judge", ...more } } });
const verdict = (word) => JSON.stringify({ reason: "It reads so.", verdict: word });
const clearer = ({ a, b }) => (/clear/.test(a) === /clear/.test(b) ? "tie" : /clear/.test(a) ? "a" : "b");
const noHarm = [{ cases: "cases.csv", decide: { nicer: { rule: "no-harm", margin: 0.3 } } }];

/** `answer` is the subject's, from its arm and case; `choose` is the judge's, from the pair that it is shown. */
async function serve(answer, choose = clearer, count = 8) {
  const server = await modelServer(({ body, prompt }) =>
    body.model === "judge-1" ? verdict(choose(JSON.parse(prompt))) : answer(...prompt.split(" ")),
  );
  const files = { "lab.yaml": settings(server.url, { small: {}, judge: {} }), "cases.csv": numbered(count) };
  return { files, judged: () => server.requests.filter(({ body }) => body.model === "judge-1") };
}

test("a judge sees both outputs, blind and in both orders, and only agreeing orders count", async () => {
  const answer = (arm, n) => (n === "1" ? "same" : `${(arm === "new") === (n !== "2") ? "clear" : "murky"} ${n}`);
  const { files, judged } = await serve(answer, (pair) => (pair.input === "3" ? "a" : clearer(pair)), 12);
  const { folder, findings, comparisons } = await finished(prompts({ outcomes: prefer() }), files);
  expect(comparisons).toMatchObject([{ pairs: 12, gained: 9, lost: 1, verdict: "helps" }]);
  expect(findings.stages[0].arms[1].split).toEqual([{ outcome: "nicer", count: 1 }]);
  // Equal outputs are a tie, and cost no call.
  expect(judged()).toHaveLength(22);
  const [one, other] = judged().filter(({ prompt }) => JSON.parse(prompt).input === "4");
  expect(JSON.stringify(one.body).replace(/clear 4|murky 4/g, "")).toBe(
    JSON.stringify(other.body).replace(/clear 4|murky 4/g, ""),
  );
  expect([one, other].map(({ prompt }) => JSON.parse(prompt).a).sort()).toEqual(["clear 4", "murky 4"]);
  expect(JSON.stringify(one.body)).not.toMatch(/\b(new|old|baseline)\b/);
  await json(folder, ["verify"]);
});

long("pairwise preference", () => {
  const differing = (arm, n) => `${arm === "new" ? "clear" : "murky"} ${n}`;

  test("a judge that goes by position gives no pass", async () => {
    const { files } = await serve(differing, () => "a");
    const { comparisons } = await finished(prompts({ outcomes: prefer(), stages: noHarm }), files);
    expect(comparisons).toMatchObject([{ gained: 0, lost: 0, verdict: "inconclusive", reason: "no-preference" }]);
  });

  test("nor can one that mostly does rule out a harm", async () => {
    const { files } = await serve(differing, (pair) => (pair.input <= 3 ? clearer(pair) : "b"), 20);
    const { comparisons } = await finished(prompts({ outcomes: prefer(), stages: noHarm }), files);
    expect(comparisons).toMatchObject([{ gained: 3, verdict: "inconclusive", reason: "judge-inconsistent" }]);
  });

  test("a crash loses its pair unjudged, and an arm is compared with the one that it builds on", async () => {
    const { files, judged } = await serve(differing);
    const arms = { new: { env: { V: "new" } }, crashing: { against: "new", env: { C: "1" } } };
    const script = '[ -z "$C" ] || exit 1; [ $V = new ] && echo clear || echo murky';
    const { comparisons, folder } = await finished(protocol(script, { arms, outcomes: prefer() }), files);
    expect(comparisons).toMatchObject([
      { arm: "crashing", lost: 8, verdict: "harms" },
      { arm: "new", gained: 8, verdict: "helps" },
    ]);
    expect(judged()).toHaveLength(16);
    const { disagreements } = await json(folder, ["trials", "s"]);
    expect(disagreements).toHaveLength(16);
  });

  test("an unreadable answer asks the judge again, and never the subject", async () => {
    let spoiled = 0;
    const { files } = await serve(differing, (pair) =>
      pair.input === "5" && spoiled++ === 1 ? "both" : clearer(pair),
    );
    const { folder, comparisons } = await finished(prompts({ outcomes: prefer() }), files);
    expect(comparisons).toMatchObject([{ gained: 8, verdict: "helps" }]);
    expect(events(folder, "trial-faulted")).toMatchObject([{ case: "5", fault: "judge-failed", judging: true }]);
    expect(events(folder, "trial-ran")).toHaveLength(16);
  });

  test("a judge that is down pauses the study, though some pairs need no judge", async () => {
    const { url } = await modelServer(({ body, prompt }) => {
      const [arm, n] = prompt.split(" ");
      return body.model === "judge-1" ? { status: 402 } : n <= 2 ? "same" : differing(arm, n);
    });
    const folder = await registered(prompts({ outcomes: prefer() }), {
      "lab.yaml": settings(url, { small: {}, judge: {} }),
    });
    expect((await json(folder, ["run"], 3)).studies).toMatchObject([{ pause: { code: "provider-failed" } }]);
    expect(events(folder, "trial-voided")).toEqual([]);
  });

  test("an answer that is a tool call is what the judge sees, and its verdict may be in capitals", async () => {
    const answer = (arm) => ({ tools: [{ name: "reply", input: { style: arm === "new" ? "clear" : "murky" } }] });
    const { files } = await serve(answer, (pair) => clearer(pair).toUpperCase());
    const tools = [{ type: "function", function: { name: "reply" } }];
    const rows = [1, 2, 3, 4, 5, 6].map((n) =>
      JSON.stringify({ input: { messages: [{ role: "user", content: `${n}` }], tools } }),
    );
    const draft = prompts({ outcomes: prefer(), stages: [{ cases: "chat.jsonl" }] });
    const { comparisons } = await finished(draft, { ...files, "chat.jsonl": rows.join("\n") });
    expect(comparisons).toMatchObject([{ gained: 6, verdict: "helps" }]);
  });

  const examples = "input;a;b;answer\nq;clear one;murky one;A\nq;murky two;clear two;b\nq;murky;dull;Tie\n";

  test("examples measure the judge in both orders", async () => {
    const draft = prompts({ outcomes: prefer({ examples: "pairs.csv" }) });
    const good = await finished(draft, { ...(await serve(differing)).files, "pairs.csv": examples });
    expect(good.findings.stages[0].judges).toEqual([{ outcome: "nicer", agreed: 3, examples: 3 }]);

    const folder = await registered(draft, { ...(await serve(differing, () => "a")).files, "pairs.csv": examples });
    expect((await json(folder, ["run"], 1)).studies).toMatchObject([{ pause: { code: "judge-disagrees" } }]);
    expect(events(folder, "trial-ran")).toEqual([]);
  });

  test("--try asks the judge, and what has no pairs is refused", async () => {
    const { files } = await serve(differing);
    const { tried } = await json(labWith(prompts({ outcomes: prefer() }), files), ["check", "study.yaml", "--try"]);
    expect(tried.map(({ outcomes }) => outcomes)).toEqual([{}, { nicer: 1 }]);
    const alone = labWith(prompts({ outcomes: prefer(), arms: {} }), files);
    expect((await json(alone, ["check", "study.yaml"], 2)).error.code).toBe("no-pairs");
  });
});
