import { handoffOf, handoffs } from "../../archive/handoffs/handoffs.ts";
import { InputError } from "../../common/errors.ts";
import { FieldLog } from "../../field/checks.ts";
import { findLab } from "../../lab/lab.ts";
import { readSettings } from "../../lab/settings/settings.ts";
import { checkLines } from "../../reports/field/check.ts";
import { fieldPlanText } from "../../reports/field/plan.ts";
import { checkField } from "../../runner/handoffs/field.ts";
import type { Common } from "../command.ts";
import type { Result } from "../output.ts";

export function run(options: Common, id: string | undefined): Result {
  const lab = findLab(options.lab);
  const asked = id === undefined ? handoffs(lab) : [handoffOf(lab, id)];
  const shipped = asked.filter((handoff) => handoff.shipped);
  const hint = `\`lab handoff ship ${id ?? "ID"} --release NAME\` starts a field check.`;
  if (id !== undefined && shipped.length === 0) {
    throw new InputError({ code: "not-shipped", message: `"${id}" has not shipped.`, hint });
  }
  const context = { lab, settings: readSettings(lab), now: new Date() };
  const log = new FieldLog(lab);
  const problems = shipped.flatMap((handoff) => checkField(context, log, handoff) ?? []);
  const checks = shipped.flatMap((handoff) => log.states.get(handoff.id)?.check ?? []);
  if (problems[0] && problems.length === checks.length) throw problems[0];

  const unregistered = shipped.map((handoff) => handoff.id).filter((each) => log.unregistered.has(each));
  const parts = [
    ...checks.map((check) => [
      `${check.handoff}, shipped in ${check.release} on ${check.shipped.slice(0, 10)}`,
      ...checkLines(check),
      ...(check.look ? [] : [fieldPlanText(check.plan)]),
    ]),
    ...unregistered.map((each) => [each, fieldPlanText(undefined)]),
  ];
  return {
    json: { checks, unregistered },
    text: parts.map((lines) => lines.join("\n  ")).join("\n\n") || `Nothing has shipped yet. ${hint}`,
    status: problems[0]?.exitStatus,
  };
}
