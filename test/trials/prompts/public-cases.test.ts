import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { isNew, ran, study } from "./studies.ts";

const shared = process.env.LAB_TEST_SHARED;
const fileOf = (name) => join(shared ?? "", "data/public", name);
const rowsOf = (name) => readFileSync(fileOf(name), "utf8").trim().split("\n").map(JSON.parse);

/** Runs a public file as it is. `answer` gets the row that was asked about, and whether the arm asked. */
function runOn(name, keys, questionOf, answer) {
  const rows = new Map(rowsOf(name).map((row) => [questionOf(row), row]));
  const draft = study({ ...keys, stages: [{ cases: fileOf(name) }] });
  return ran(draft, {}, (request) => answer(rows.get(request.prompt), isNew(request)));
}

describe.skipIf(!shared)("public cases, unedited (skipped without LAB_TEST_SHARED)", () => {
  test("GSM8K: the answer is the number after ####", async () => {
    const keys = { baseline: { prompt: "{{question}}" }, when: { output: { last_number: "{{answer}}" } } };
    const answer = ({ answer }, isArm) =>
      `It comes to $${Number(answer.split("#### ")[1].replace(",", "")) + (isArm ? 0 : 1)}.`;
    const { comparisons, requests } = await runOn("gsm8k/test.jsonl", keys, (row) => row.question, answer);
    expect(comparisons).toMatchObject([{ pairs: 200, gained: 200, lost: 0 }]);
    expect(JSON.stringify(requests)).not.toContain("####");
  });

  test("GSM8K's model solutions: grading two models' own texts gives the published counts", async () => {
    const keys = { input: "{{question}}", when: { output: { last_number: "{{ground_truth}}" } } };
    const answer = (row, isArm) => row[isArm ? "175b_verification" : "175b_finetuning"].solution;
    const { comparisons } = await runOn("gsm8k/example_model_solutions.jsonl", keys, (row) => row.question, answer);
    expect(comparisons).toMatchObject([{ pairs: 200, gained: 52, lost: 7 }]);
  });

  test("GSM8K's model solutions: one field of a column is given, and another is the label", async () => {
    const name = "gsm8k/example_model_solutions.jsonl";
    const keys = {
      baseline: { prompt: "{{question}}|{{175b_finetuning.solution}}" },
      when: { output: { equals: "{{175b_finetuning.is_correct}}" } },
    };
    const questionOf = (row) => `${row.question}|${row["175b_finetuning"].solution}`;
    const answer = (row, isArm) => String(isArm && row["175b_finetuning"].is_correct);
    const { comparisons } = await runOn(name, keys, questionOf, answer);
    const correct = rowsOf(name).filter((row) => row["175b_finetuning"].is_correct).length;
    expect(comparisons).toMatchObject([{ pairs: 200, gained: correct, lost: 0 }]);
  });

  test("Inspect AI's biology questions have no `input`", async () => {
    const keys = {
      baseline: { prompt: "{{question}}" },
      when: { output: { contains: "{{answer}}", ignore_case: true } },
    };
    const answer = ({ answer }, isArm) => (isArm ? `It is ${answer.toLowerCase()}.` : "?");
    const { comparisons } = await runOn("inspect-examples/biology_qa.jsonl", keys, (row) => row.question, answer);
    expect(comparisons).toMatchObject([{ pairs: 20, gained: 20, lost: 0 }]);
  });

  test("Inspect AI's theory of mind has chat messages", async () => {
    const keys = { when: { output: { equals: "{{target}}" } } };
    const answer = ({ target }, isArm) => (isArm ? target : "?");
    const { comparisons } = await runOn(
      "inspect-examples/theory_of_mind.jsonl",
      keys,
      (row) => row.input[0].content,
      answer,
    );
    expect(comparisons).toMatchObject([{ pairs: 100, gained: 100, lost: 0 }]);
  });
});
