import { suggest } from "../../input/validate.ts";
import type { KeyPath } from "../../input/yaml.ts";
import type { RuleKeys, Side } from "../../stats/rules/kind.ts";
import { ruleKinds } from "../../stats/rules/rules.ts";
import { byName, type Draft } from "../draft/draft.ts";
import type { DraftRule, DraftStage } from "../draft/schema.ts";
import { scaleOf } from "../lookup.ts";
import type { Outcome, Stage } from "../protocol.ts";
import type { Rule } from "../rule.ts";
import { normalised } from "./decimal.ts";
import type { Freezer } from "./files.ts";

/** A stage's own rules, or those of the stage before, or the defaults. */
export function freezeRules(
  { draft, method }: Freezer,
  { decide, role }: DraftStage,
  at: KeyPath,
  outcomes: readonly Outcome[],
  before: Stage | undefined,
): Stage["decide"] {
  if (!decide && before && role !== "confirmation") return before.decide;
  const names = before?.decide.map(({ outcome }) => outcome) ?? outcomes.map(({ name }) => name);
  const confirming: DraftRule = { rule: "no-harm", by: method === 1 ? "estimate" : "bound" };
  const usual = role === "confirmation" ? confirming : {};
  const rules = decide ? byName(decide) : names.map((name): [string, DraftRule] => [name, usual]);
  return rules.map(([name, keys]) => {
    const here = [...at, "decide", name];
    const outcome = outcomes.find((each) => each.name === name);
    if (outcome)
      return {
        outcome: name,
        rule: ruleOf(
          draft,
          (keys?.rule ?? "no-harm") === "no-harm" ? { ...usual, ...keys } : (keys ?? {}),
          outcome,
          here,
        ),
      };
    const hint = suggest(
      name,
      outcomes.map((each) => each.name),
    );
    throw draft.error(here, "unknown-outcome", `There is no outcome "${name}".`, hint);
  });
}

function ruleOf(draft: Draft, { rule = "helps", ...keys }: DraftRule, outcome: Outcome, at: KeyPath): Rule {
  const isBinary = scaleOf(outcome) === "binary";
  const kind = ruleKinds[rule];
  const stray = Object.keys(keys).find((key) => !kind.keys.includes(key));
  if (stray) {
    const home = Object.entries(ruleKinds).find(([, other]) => other.keys.includes(stray))?.[0];
    const hint = `It belongs to \`rule: ${home}\`. ${rule} takes ${kind.keys.join(", ")}.`;
    throw draft.error([...at, stray], "unused-key", `The rule ${rule} has no \`${stray}\`.`, hint);
  }
  const amount: RuleKeys["amount"] = (key, usual) => {
    const typed = keys[key] ?? usual;
    if (typed === undefined) {
      const message = `The ${rule} rule on "${outcome.name}" needs \`${key}\`.`;
      throw draft.error(at, "missing-key", message, "Add it to `decide`, in the outcome's own unit.");
    }
    if (!isBinary || (Number(typed) >= 0 && Number(typed) <= 1)) return normalised(typed);
    const message = `\`${key}\` is a share of the cases, from 0 to 1, and is ${typed}.`;
    throw draft.error([...at, key], "bad-value", message, "Write 20% as 0.20.");
  };

  const { by = "bound", at_ceiling = "inconclusive" } = keys;
  return kind.freeze({ isBinary, by, atCeiling: at_ceiling, amount, side: () => sideOf(draft, keys, outcome, at) });
}

function sideOf(draft: Draft, keys: DraftRule, outcome: Outcome, at: KeyPath): Side {
  if ((keys.at_least === undefined) === (keys.at_most === undefined)) {
    throw draft.error(
      at,
      "missing-key",
      "A threshold needs either `at_least` or `at_most`.",
      "Give it one of the two.",
    );
  }
  const side = keys.at_least === undefined ? "at_most" : "at_least";
  if ((side === "at_least") !== (outcome.better === "higher")) {
    const better = side === "at_least" ? "higher" : "lower";
    const message = `\`${side}\` asks for a ${better} value, but for "${outcome.name}" ${outcome.better} is better.`;
    throw draft.error(
      [...at, side],
      "wrong-side",
      message,
      `Add \`better: ${better}\` to the outcome, or swap the side.`,
    );
  }
  return side;
}
