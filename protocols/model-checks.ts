import { max, min } from "simple-statistics";
import { suggest } from "../input/validate.ts";
import type { Settings } from "../lab/settings/settings.ts";
import { type FrozenModel, settingsOf } from "../models/frozen.ts";
import { dollarsOf } from "../models/price.ts";
import type { Draft } from "./draft/draft.ts";
import { armPath } from "./freeze/arms.ts";
import { armIn } from "./lookup.ts";
import { allMeasures, partsOf } from "./measures.ts";
import type { Arm, Protocol } from "./protocol.ts";

const providerKey = /^(ANTHROPIC|OPENAI|AZURE_OPENAI|OPENROUTER|GEMINI|MISTRAL|GROQ|TOGETHER)_(API_KEY|AUTH_TOKEN)$/;
/** Few agents send more tokens than this in every call. */
const longContext = 200_000;

/** Checks what a protocol reads from the lab's record of model calls, and the limits that it puts on them. */
export function checkModelUse(draft: Draft, protocol: Protocol, settings: Settings): void {
  const parts = allMeasures(protocol).flatMap(partsOf);
  const counted = parts.flatMap((part) => (part.kind === "tokens" || part.kind === "cost" ? [part] : []));
  const recorded = counted[0] ?? parts.find(({ kind }) => kind === "tool" || kind === "request");
  if (recorded && protocol.arms.every(({ subject }) => Object.keys(subject.models).length === 0)) {
    const message = `\`${recorded.kind}\` is read from the lab's record of model calls, and no arm has a \`model\`.`;
    throw draft.error(
      ["outcomes"],
      "no-model",
      message,
      "Add `model`, so that the subject's calls go through the lab.",
    );
  }

  const arms = protocol.stages.flatMap((stage) => protocol.arms.map(({ name }) => armIn(protocol, stage, name)));
  for (const { kind, role } of counted) {
    const without = arms.find(({ subject }) => role !== undefined && !Object.hasOwn(subject.models, role));
    if (role === undefined || !without) continue;
    const message = `"${without.name}" has no model in the role "${role}", so its \`${kind}\` would always be 0.`;
    throw draft.error(["outcomes"], "no-model", message, suggest(role, Object.keys(without.subject.models)));
  }

  const keyNames = Object.values(settings.models).map(({ key_env }) => key_env);
  for (const arm of protocol.arms) {
    for (const secret of arm.subject.secrets.filter((each) => providerKey.test(each) || keyNames.includes(each))) {
      const [at, message] = [[...armPath(arm.name), "secrets"], `${secret} passes a model key into the sandbox`];
      const hint =
        "Use the gateway: name the model in lab.yaml and add `model: ALIAS`. The key then stays outside, cost is counted, and a provider's outage is not scored as the agent's failure.";
      // Calls that go round the gateway would look free, and would hold no forbidden tool or text.
      if (!recorded || !arm.subject.network) draft.warn(at, "model-key", `${message}.`, hint);
      else
        draft.refuseIfNew(
          protocol.method,
          at,
          "model-key",
          `${message}, and \`${recorded.kind}\` would miss the calls made with it.`,
          hint,
        );
    }
    warnOfLimits(draft, protocol, arm, settings);
  }
}

/** Dollars for one call. NaN for a model with no price. */
export function callPrice(settings: Settings, { alias }: FrozenModel, input: number, output: number): number {
  const model = settingsOf(settings, alias);
  return (model && dollarsOf(model, { input, output, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0 })) ?? Number.NaN;
}

function warnOfLimits(draft: Draft, { budget }: Protocol, { name, subject }: Arm, settings: Settings): void {
  const { tokens, dollars, calls } = subject.limits;
  const models = Object.values(subject.models);
  if (models.length === 0) return;
  const unreachable = (limit: string, other: string): void => {
    const message = `${limit} is out of reach, because ${other} stops the trial first.`;
    draft.warn([...armPath(name), "limits"], "unreachable-limit", message, "Remove it, or raise the other.");
  };
  const rates = models.flatMap((model) => [callPrice(settings, model, 1, 0), callPrice(settings, model, 0, 1)]);
  const dollarLimit = `limits.dollars (${dollars})`;
  if (dollars && !rates.some(Number.isNaN)) {
    // Cached input can cost a tenth of its price, or twice it.
    if (tokens && tokens * min(rates) * 0.1 > dollars) unreachable(`limits.tokens (${tokens})`, dollarLimit);
    if (tokens && tokens * max(rates) * 2 < dollars) unreachable(dollarLimit, `limits.tokens (${tokens})`);
    const dearestCall = max(
      models.map((model) => callPrice(settings, model, longContext, model.parameters.max_tokens ?? longContext / 10)),
    );
    if (calls && calls * dearestCall < dollars) unreachable(dollarLimit, `limits.calls (${calls})`);
  }
  for (const { alias, parameters } of models) {
    const most = parameters.max_tokens;
    if (tokens && most && most > tokens) unreachable(`max_tokens of "${alias}" (${most})`, `limits.tokens (${tokens})`);
  }
  if (dollars && budget && dollars > budget) unreachable(dollarLimit, "the study's budget");
}
