import { InputError } from "../../common/errors.ts";
import { counted, listed, quoted } from "../../common/text.ts";
import { findLab } from "../../lab/lab.ts";
import { inputText } from "../../protocols/given.ts";
import { outcomeText, readTexts } from "../../reports/trials/texts.ts";
import { notablesOf, type Trials, trialsCsv, trialsOf } from "../../reports/trials/trials.ts";
import { switchVersion } from "../../studies/amendments/fold.ts";
import type { Study } from "../../studies/study.ts";
import { openIntact } from "../../studies/verify/integrity.ts";
import type { Common } from "../command.ts";
import { type Result, tell } from "../output.ts";
import { notableText, sampleText } from "../views/pairs.ts";
import { labelled, wholeTrialLines } from "../views/trial-text.ts";

const maxPairs = 100;
const maxFailedPairs = 5;
const maxSamples = 4;

export function run(options: Common & { csv?: boolean; of?: number; case?: string }, id: string): Result {
  const study = openIntact(findLab(options.lab), id);
  const { registered, amendments } = study.state;
  const hashes = [registered?.hash, ...amendments.map(({ to }) => to)];
  const hash = hashes[(options.of ?? hashes.length) - 1];
  if (!hash) {
    const message = `"${id}" has only ${counted(hashes.length, "version")}.`;
    throw new InputError({ code: "usage", message, hint: `\`lab findings ${id}\` lists them.` });
  }
  switchVersion(study.state, hash);
  const found = trialsOf(study, { only: options.case });
  const { trials, disagreements, shortfalls, withheld } = found;
  const result =
    options.case === undefined
      ? { json: { study: id, trials, disagreements, shortfalls, both_failed: found.bothFailed, withheld } }
      : caseResult(study, options.case, found);
  if (withheld) tell(`Stage "${withheld}" is not decided yet, so its outputs and outcomes are left out.`);
  if (options.csv) return { json: result.json, text: trialsCsv(study, trials), isData: true };
  return "text" in result ? result : { ...result, text: options.json ? "" : pairsText(study, found) };
}

function pairsText(study: Study, found: Trials): string {
  const { trials, disagreements, shortfalls, bothFailed, withheld } = found;
  const { id, protocol } = study;
  const width = Math.floor(((process.stdout.columns || 100) - 8) / 2);
  const all = notablesOf(found);
  const shown = all.slice(0, maxPairs);
  const samples = all.length === 0 && !withheld ? trials.slice(0, maxSamples) : [];
  const failed = bothFailed.filter(({ arm }) => !samples.includes(arm)).slice(0, maxFailedPairs);
  const counts = [
    ...(protocol.arms.length > 1 ? [counted(disagreements.length, "disagreement")] : []),
    ...(protocol.arms.length === 1 || shortfalls.length > 0 ? [counted(shortfalls.length, "shortfall")] : []),
  ];
  const cut = shown.length < all.length ? `; ${shown.length} are shown` : "";
  const among = all.length === 0 && withheld ? "" : `${counts.join(" and ")} among `;
  const failedCases = [...new Set(bothFailed.map(({ arm }) => arm.case))];
  const summary = [
    `${among}${counted(trials.length, "trial")}${withheld ? " so far" : ""}${cut}. \`lab trials ${id} --csv\` lists every trial.`,
    ...(failedCases.length > 0
      ? [`Both arms failed ${counted(failedCases.length, "case")}: ${listed(failedCases)}.`]
      : []),
    `\`lab trials ${id} --case CASE\` shows everything about one case.`,
  ];
  return [
    ...[...shown, ...failed].map((each) => notableText(study, each, width)),
    ...samples.map((row) => sampleText(study, row, width)),
    summary.join("\n"),
  ].join("\n\n");
}

/** Stages may give one id to different cases, so each stage's input and labels come before its trials. */
function caseResult(study: Study, id: string, { trials: rows, withheld }: Trials): Result {
  const { stages } = study.protocol;
  const cases = stages.flatMap((stage) =>
    stage.cases
      .filter((item) => item.id === id)
      .map((item) => ({ stage: stage.id, input: inputText(item), labels: item.labels })),
  );
  if (cases.length === 0) {
    const ids = [...new Set(stages.flatMap((stage) => stage.cases.map((item) => item.id)))];
    const near = ids.filter((each) => each.toLowerCase().includes(id.toLowerCase()));
    const hint = near.length > 0 ? `Give a whole id, such as ${listed(near, 5)}.` : `Its cases are ${listed(ids, 5)}.`;
    throw new InputError({ code: "usage", message: `"${study.id}" has no case ${quoted(id)}.`, hint });
  }
  const order = study.protocol.arms.map(({ name }) => name);
  const read = rows
    .toSorted((a, b) => a.repeat - b.repeat || order.indexOf(a.arm) - order.indexOf(b.arm))
    // An error quotes what a subject or a grader printed.
    .map((row) => (row.stage === withheld ? { ...row, error: null } : row))
    .map((row) => ({ row, texts: readTexts(study, row) }));
  const text = cases.flatMap(({ stage, input, labels }) => {
    const own = read.filter(({ row }) => row.stage === stage);
    const head = [
      `Case ${JSON.stringify(id)} of stage ${stage}: ${counted(own.length, "trial")}`,
      ...labelled("input", input),
      ...Object.entries(labels).flatMap(([name, value]) => labelled(`label ${name}`, value)),
    ];
    const sides = own.map(({ row, texts }) => {
      const outcomes = Object.keys(row.outcomes).map((outcome) => outcomeText(study, row, outcome));
      return wholeTrialLines({ ...row, ...texts }, outcomes);
    });
    return [head, ...sides].map((lines) => lines.join("\n"));
  });
  const trials = read.map(({ row, texts }) => ({ ...row, ...texts, output: row.output_file && texts.output }));
  return { json: { study: study.id, case: id, stages: cases, trials, withheld }, text: text.join("\n\n") };
}
