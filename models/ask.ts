import { ApparatusError, type Problem } from "../common/errors.ts";
import type { Lab } from "../lab/lab.ts";
import type { ModelRole } from "../lab/settings/models.ts";
import type { Settings } from "../lab/settings/settings.ts";
import type { Call, Spend } from "./call.ts";
import { freezeModel, settingsOf, unusable } from "./frozen.ts";
import { Ledger } from "./ledger.ts";
import { Models } from "./models.ts";
import { type Prompt, requestFor, structuredAnswer } from "./prompt.ts";

export interface ModelQuestion extends Omit<Prompt, "seed"> {
  role: ModelRole;
  /** Default: 0. */
  seed?: number;
  /** The study that the cost belongs to. */
  study?: string;
  signal?: AbortSignal;
}

export interface Answer {
  text: string;
  /** Undefined if the answer is not JSON. It may not have the shape that was asked for. */
  json: unknown;
  /** The name of the model that answered. */
  model: string;
  truncated: boolean;
  calls: Call[];
  spends: Spend[];
}

/** A small local model can go on until its context is full. */
const maxTokens = 4096;

/** Asks a role's model once, under the month's budget. Throws an `ApparatusError` if no answer comes. */
export async function ask(lab: Lab, settings: Settings, question: ModelQuestion): Promise<Answer> {
  const { role, study, signal, seed = 0, ...prompt } = question;
  const alias = settings.roles[role];
  if (!alias) {
    const hint = `Name one in lab.yaml: \`roles: { ${role}: ALIAS }\`.`;
    throw new ApparatusError({ code: "no-role", message: `No model has the role of ${role}.`, hint });
  }
  const model = freezeModel(settings, alias);
  const problem = unusable(settings, model, { underBudget: settings.budget.month !== undefined });
  if (problem) throw new ApparatusError(problem);
  const { parameters } = model;
  const isOwnServer = settingsOf(settings, alias)?.url !== undefined;
  if (isOwnServer && parameters.extra?.max_completion_tokens === undefined) parameters.max_tokens ??= maxTokens;

  const ledger = new Ledger(lab, settings.budget.month);
  const spends: Spend[] = [];
  const charge = (spend: Spend): void => {
    spends.push(spend);
    ledger.charge({ ...spend, study });
  };
  const models = new Models(settings, { refusal: () => ledger.refusal(), charge });
  const request = requestFor(model, { ...prompt, seed });
  const { attempts, budget } = await models.send({ ...request, role, signal }).finally(() => ledger.flush());
  const calls = attempts.map(({ call }) => call);
  const call = calls.at(-1);
  if (!call || call.failure) {
    signal?.throwIfAborted();
    throw new ApparatusError(silence(`The ${role} "${alias}"`, call, budget));
  }
  const { text, stop, answeringModel = call.requestedModel } = call;
  return { text, json: structuredAnswer(call), model: answeringModel, truncated: stop === "truncated", calls, spends };
}

function silence(who: string, call: Call | undefined, budget: string | undefined): Problem {
  if (budget !== undefined) {
    const hint = "Raise `budget.month` in lab.yaml, or wait for the next month (UTC).";
    return { code: "budget-spent", message: budget, hint };
  }
  const why = call?.failure?.message;
  if (call?.failure?.kind === "rejected") {
    const hint = "Check the model's `parameters`, or give the role a model with a longer context.";
    return { code: "request-rejected", message: `${who} refused the request. ${why}`, hint };
  }
  const hint = "Check its address and key in lab.yaml. The next tick tries again.";
  return { code: "model-unavailable", message: `${who} could not be asked. ${why}`, hint };
}
