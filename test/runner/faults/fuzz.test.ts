import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readRun } from "../../../analyze/read/read.ts";
import { Cases } from "../../../analyze/read/run.ts";
import { Archive } from "../../../archive/ideas/archive.ts";
import { importResults } from "../../../archive/ideas/import.ts";
import { LabError } from "../../../common/errors.ts";
import { readTelemetry } from "../../../field/telemetry.ts";
import { objectOf, parseJson } from "../../../input/json.ts";
import { readRows } from "../../../input/rows.ts";
import { readSettings } from "../../../lab/settings/settings.ts";
import { Log } from "../../../lab/storage/log.ts";
import { readConversations } from "../../../mining/failures/conversations.ts";
import { emptyAnswer } from "../../../models/apis/answer.ts";
import { apis } from "../../../models/apis/table.ts";
import { readFixture } from "../../../parity/fixture.ts";
import { casesOf, columnsIn } from "../../../protocols/draft/cases.ts";
import { Draft } from "../../../protocols/draft/draft.ts";
import { freeze } from "../../../protocols/freeze/freeze.ts";
import { readCritique } from "../../../studies/gates/critique.ts";
import { sortReview } from "../../../studies/gates/review.ts";
import { programsOf } from "../../../trials/regime/script.ts";
import { long, root, scratch } from "../../lab.ts";
import { numbered } from "../../study.ts";
import { damaged, misspelt } from "./mutations.ts";
import { extended } from "./stored.ts";

const numRuns = 100;

const lines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const table = (separator) => (rows) =>
  [Object.keys(rows[0] ?? {}), ...rows.map((row) => Object.values(row ?? {}))]
    .map((cells) => `${cells.map((cell) => JSON.stringify(cell)).join(separator)}\n`)
    .join("");
const yaml = (value) => stringify(value, { aliasDuplicateObjects: false });
const savers = { csv: table(","), tsv: table("\t"), jsonl: lines, json: JSON.stringify, yaml };
const rowReader = (name, rows, read, kinds = ["csv", "jsonl"]) =>
  kinds.map((kind) => [`${name}.${kind}`, damaged(rows, savers[kind]), read]);

const settings = {
  models: { m: { api: "openai", url: "http://a.invalid", name: "m", price: { input: 1, output: 2 } } },
  roles: { reviewer: "m" },
  budget: { month: 5 },
  require: ["replication"],
  notify: { webhook: "https://a.invalid" },
  leaks: { hosts: ["a.invalid"], allow: [{ text: "a", reason: "b" }] },
  telemetry: { files: "t.csv", zone: "UTC" },
  workers: { url: "redis://a.invalid", password_env: "P" },
};
const protocol = {
  id: "s",
  baseline: { run: "sh a.sh", files: { "a.sh": "a.sh" }, env: { V: 1 }, limits: { seconds: 5 }, ok_exit: [0] },
  arms: { a: { env: { V: 2 } }, b: { against: "a", files: { "a.sh": null } } },
  outcomes: {
    ok: { where: { kind: "k" }, when: { output: { json: "a.b", matches: "^{{kind}}+" } } },
    kind: { when: { judge: { rubric: "Is it {{kind}}?", model: "m" } }, better: "lower" },
  },
  stages: [
    { cases: "c.csv", repeats: 2, subgroups: ["kind"], decide: { ok: { rule: "no-harm", margin: 0.5 } } },
    { id: "again", role: "replication", cases: "d.csv", with: { env: { W: 1 } } },
  ],
  budget: { study: 1 },
  field: { measure: "lost", better: "lower", min_effect: 0.05, projections: { cost: "+5%" } },
};
const labelled = (first) => numbered(12, () => ({ kind: "k" }), first);
const beside = { "lab.yaml": yaml(settings), "a.sh": "cat", "c.csv": labelled(1), "d.csv": labelled(21) };
const pins = { method: async () => undefined, hasPlainWorkspaces: async () => false, parity: async () => undefined };

const said = (type, content, more) => ({
  type,
  sessionId: "s",
  uuid: `${type}-${content.length}`,
  timestamp: "2027-01-01T00:00:00Z",
  message: { role: type, content, ...more },
});
const call = { id: "1", type: "function", function: { name: "sh", arguments: '{"command":"ls"}' } };
const transcripts = [
  [
    said("user", "Go."),
    said("assistant", [{ type: "tool_use", id: "1", name: "Bash", input: { command: "ls" } }], {
      usage: { output_tokens: 1 },
    }),
    said("user", [{ type: "tool_result", tool_use_id: "1", is_error: true, content: [{ type: "text", text: "no" }] }]),
  ],
  [
    { role: "user", content: "Go.", timestamp: 1800000000 },
    { role: "assistant", content: null, tool_calls: [call], usage: { prompt_tokens: 1 } },
    { role: "tool", tool_call_id: "1", content: "Error: no" },
  ],
];
const answer = {
  model: "m",
  choices: [
    { index: 0, message: { content: "a", tool_calls: [call] }, delta: { tool_calls: [call] }, finish_reason: "stop" },
  ],
  content: [
    { type: "text", text: "a" },
    { type: "tool_use", name: "sh", input: {} },
  ],
  output: [{ type: "message", content: [{ type: "output_text", text: "a" }] }],
  stop_reason: "end_turn",
  usage: { prompt_tokens: 1, input_tokens: 1 },
};
const gates = {
  objections: [{ problem: "It is unfair.", mechanism: "One arm is told the format.", favours: "a", finding: "p" }],
  reason: "It says yes to anything.",
  trials: ["1"],
  verdict: "refuted",
};
const text = (file) => readFileSync(file, "utf8");
const results = (file) => readRun(file, {}, new Cases());
const twice = (row) => [1, 2].map(row);
const inspect = {
  version: 2,
  status: "success",
  eval: { task: "t", model: "m", config: { epochs: 1 }, dataset: { sample_ids: [1, 2] } },
  samples: twice((id) => ({ id, epoch: 1, input: "a", target: "b", scores: { match: { value: "C" } } })),
};
const promptfoo = {
  evalId: "e",
  results: {
    version: 3,
    prompts: [{ label: "p", provider: "m" }],
    results: twice((testIdx) => ({
      testIdx,
      promptIdx: 0,
      success: true,
      vars: { a: testIdx },
      provider: { id: "m" },
    })),
  },
};
const junit =
  '<testsuite name="s"><testcase classname="c" name="a"/><testcase name="b"><failure/></testcase></testsuite>';

function readCases(file) {
  const rows = readRows(file, ["input", "workspace"]);
  return casesOf(rows, columnsIn(file, rows), { readsInput: true, variables: [] });
}

const readers = [
  ["study.yaml", damaged(protocol, yaml), (file, lab) => freeze(new Draft(file), lab, readSettings(lab), pins)],
  ["lab.yaml", damaged(settings, yaml), (_, lab) => readSettings(lab)],
  ["aliases.yaml", misspelt("- &a { input: a, n: [1, &b 2] }\n- <<: *a\n  n: *b\n- input: |\n    c\n"), readCases],
  ...rowReader(
    "cases",
    twice((id) => ({ id, input: "a, b", kind: [id] })),
    readCases,
    Object.keys(savers),
  ),
  ...rowReader(
    "results",
    twice((id) => ({ case: id, arm: "a", pass: 1 })),
    results,
    ["csv", "jsonl", "json"],
  ),
  ["inspect.json", damaged(inspect), results],
  ["promptfoo.json", damaged(promptfoo), results],
  [
    "swe-bench.json",
    damaged({ resolved_ids: ["a"], unresolved_ids: ["b"], error_ids: [], submitted_ids: ["a", "b"] }),
    results,
  ],
  ["junit.xml", misspelt(junit), results],
  ...rowReader(
    "telemetry",
    twice((id) => ({ conversation: id, time: "2027-01-01T09:00:00Z", model: "m", lost: id, cost: "$0.10" })),
    (file) => readTelemetry([file], {}, { measures: ["lost", "cost"] }),
  ),
  ...rowReader("ideas", [{ change: "Retry.", verdict: "harms", note: "n" }], (file, lab) =>
    importResults(new Archive(lab), file),
  ),
  ...transcripts.map((rows, at) => [
    `talk-${at}.jsonl`,
    damaged(rows, lines),
    (path) => [...readConversations([{ path }])],
  ]),
  ["parity.json", damaged(JSON.parse(text(join(root, "examples/reviewer-test/parity/v1.json")))), readFixture],
  [
    "answer.json",
    damaged(answer),
    (file) => {
      for (const { format } of Object.values(apis).flatMap(({ endpoints }) => Object.values(endpoints)))
        for (const read of [format.body, format.event]) read?.(objectOf(parseJson(text(file))), emptyAnswer());
    },
  ],
  [
    "gates.json",
    damaged(gates),
    (file) => [
      sortReview(parseJson(text(file)), { arms: [{ name: "a" }] }, ["p"]),
      readCritique(parseJson(text(file)), ["1"]),
    ],
  ],
  [
    "command.sh",
    misspelt('A=1 env sh -c "cat $(ls) | wc" && for a in b; do `c`; done <<E\nx\nE'),
    (file) => programsOf(text(file)),
  ],
  ["log.jsonl", misspelt(extended("", { type: "a" }).slice(0, -1)), (file) => new Log(file, () => {}).catchUp()],
];

long("a damaged file is read, or refused with a LabError", () => {
  test.each(readers)("%s", async (name, texts, read) => {
    const lab = scratch(beside);
    let taken = 0;
    const property = fc.asyncProperty(texts, async (content) => {
      writeFileSync(join(lab, name), content);
      try {
        await read(join(lab, name), lab);
        taken++;
      } catch (error) {
        if (!(error instanceof LabError)) throw error;
      }
    });
    await fc.assert(property, { seed: 1, numRuns });
    // A sample that is refused even whole would try nothing past the first check.
    expect(taken).toBeGreaterThan(0);
  });
});
