import { ApparatusError, InputError } from "../../common/errors.ts";
import { listText } from "../../common/text.ts";
import { findLab, type Lab } from "../../lab/lab.ts";
import { readSettings, type Settings } from "../../lab/settings/settings.ts";
import { totalDollars } from "../../models/price.ts";
import { readerOf } from "../../protocols/freeze/freeze.ts";
import { dollarsText } from "../../reports/text/numbers.ts";
import { review } from "../../runner/study/gates/review.ts";
import { type Marked, type ReviewerRate, scoreReviewer } from "../../runner/study/gates/score.ts";
import { isBlocked, objectionText } from "../../studies/gates/review.ts";
import type { Common } from "../command.ts";
import { columns, type Result, tell } from "../output.ts";
import { checkFile, warningLines } from "../shared/checking.ts";

export function run(options: Common & { score?: boolean }, file: string | undefined): Promise<Result> {
  if ((file === undefined) === !options.score) {
    const hint = "`lab review FILE` reviews a draft, and `lab review --score` scores the reviewer.";
    throw new InputError({ code: "usage", message: "Give either a draft or --score.", hint });
  }
  const lab = findLab(options.lab);
  const settings = readSettings(lab);
  if (!settings.roles.reviewer) {
    const hint = "Name one of its models there: `roles: { reviewer: ALIAS }`.";
    throw new InputError({ code: "no-role", message: "lab.yaml names no reviewer.", hint });
  }
  return file === undefined ? score(lab, settings) : reviewDraft(options, file);
}

async function reviewDraft(options: Common, file: string): Promise<Result> {
  const checked = await checkFile(options, file);
  const { lab, settings, frozen } = checked;
  const { result, model, cut, spends } = await review({
    lab,
    settings,
    protocol: frozen.protocol,
    read: readerOf(frozen),
  });
  if ("unusable" in result) {
    const message = `The answer of the reviewer (${model}) could not be used. ${result.unusable}`;
    throw new ApparatusError({ code: "reviewer-unusable", message, hint: "`lab review --score` tests the model." });
  }
  const blocked = isBlocked(result);
  const text = [
    ...warningLines(checked),
    `The reviewer (${model}) ${blocked ? "would block" : "does not block"} this draft.`,
    ...result.objections.map((each) => `  ${each.blocks ? "Block" : "Limitation"}. ${objectionText(each)}`),
    ...(cut.length > 0 ? [`It was shown only part of the ${listText(cut)}.`] : []),
    "This is advice: a registered study is reviewed afresh.",
  ];
  return {
    json: { model, blocked, ...result, cut, dollars: totalDollars(spends) },
    text: text.join("\n"),
    status: blocked ? 1 : 0,
  };
}

async function score(lab: Lab, settings: Settings): Promise<Result> {
  const { spends, ...scored } = await scoreReviewer({ lab, settings }, tell);
  const { model, protocols } = scored;
  const dollars = totalDollars(spends);
  const rateText = ({ count, of, lower, upper }: ReviewerRate): string =>
    `${count} of ${of} (95% interval ${Math.round(lower * 100)}% to ${Math.round(upper * 100)}%)`;
  const flawed = protocols.filter(({ label }) => label === "flawed");
  const twinOf = ({ protocol }: Marked): string =>
    protocols.find((each) => each.protocol === protocol && each.label === "sound")?.result ?? "";
  const unusable = protocols.filter(({ result }) => result === "unusable");
  const text = [
    columns([
      ["protocol", "flawed", "sound", "the flaw"],
      ...flawed.map((each) => [each.protocol, each.result, twinOf(each), each.flaw ?? ""]),
    ]),
    "",
    `The reviewer: ${model}${dollars === null ? "" : `, for ${dollarsText(dollars)}`}.`,
    `Flawed protocols blocked on the right ground: ${rateText(scored.flawed_caught)}.`,
    `Sound protocols let through: ${rateText(scored.sound_passed)}.`,
    ...(unusable[0] ? [`Unusable answers: ${unusable.length} of ${protocols.length}. ${unusable[0].unusable}`] : []),
    "The protocols are model-written and model-labelled. --json gives every objection.",
  ];
  return { json: { ...scored, dollars, labels: "model-written" }, text: text.join("\n") };
}
