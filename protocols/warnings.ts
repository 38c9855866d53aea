import { existsSync, statSync } from "node:fs";
import { isAbsolute, posix } from "node:path";
import { distance } from "fastest-levenshtein";
import type { Settings } from "../lab/settings/settings.ts";
import type { Draft } from "./draft/draft.ts";
import { armPath } from "./freeze/arms.ts";
import { wordsOf } from "./freeze/leaks.ts";
import { labelsIn, repeatedInputs, selects } from "./labels.ts";
import { allMeasures, gradersOf, manifestsOf, partsOf } from "./measures.ts";
import { type Arm, armNamed, type Manifest, outcomeNamed, type Protocol, type Subject, scaleOf } from "./protocol.ts";
import { termsOf } from "./rule.ts";

/** Warns of what is allowed but seldom meant, and refuses a test that could never hold. */
export function warnOf(draft: Draft, protocol: Protocol, settings: Settings): void {
  const parts = allMeasures(protocol).flatMap(partsOf);
  const modelPart = parts.find(({ kind }) => ["tool", "request", "tokens", "cost"].includes(kind));
  if (modelPart && protocol.arms.every(({ subject }) => Object.keys(subject.models).length === 0)) {
    const message = `\`${modelPart.kind}\` is read from the lab's record of model calls, and no arm has a \`model\`.`;
    throw draft.error(
      ["outcomes"],
      "no-model",
      message,
      "Add `model`, so that the subject's calls go through the lab.",
    );
  }
  for (const part of parts) {
    if (part.kind !== "exit_code") continue;
    const hint = "Any other status is a crash, which fails every outcome. Add `ok_exit: [0, 1]` to the baseline.";
    const allows = (code: number): boolean => protocol.arms.every(({ subject }) => subject.ok_exit.includes(code));
    if (labelsIn(part.equals).length === 0 && !allows(Number(part.equals))) {
      throw draft.error(
        ["outcomes"],
        "bad-value",
        `\`exit_code: ${part.equals}\` is not in \`ok_exit\`, so it can't hold.`,
        hint,
      );
    }
    if (protocol.arms.some(({ subject }) => subject.ok_exit.length === 1)) {
      draft.warn(
        ["outcomes"],
        "exit-is-crash",
        "An outcome tests `exit_code`, but `ok_exit` has only one status.",
        hint,
      );
    }
  }

  const graders = allMeasures(protocol).flatMap(gradersOf);
  const workspaces = Object.values(protocol.workspaces).flat();
  for (const arm of protocol.arms) {
    const { run, setup, services, files, mounts } = arm.subject;
    const present = [...files, ...workspaces, ...Object.keys(mounts).map((path) => ({ path, link: "" }))];
    const unlisted = (command: string, own: Manifest): string | undefined =>
      wordsOf(command).find((word) => {
        const path = posix.normalize(word);
        const isThere = [...present, ...own].some((entry) => `${path}/`.startsWith(`${entry.path}/`));
        return (
          !isAbsolute(word) && !isThere && existsSync(draft.resolve(word)) && statSync(draft.resolve(word)).isFile()
        );
      });
    for (const command of [...run, setup ?? "", ...Object.values(services).flatMap((each) => [each.run, each.ready])]) {
      const word = unlisted(command, []);
      const hint = "A trial gets only the listed files. Add it to `files`.";
      if (word)
        draft.warn(
          armPath(arm.name),
          "unlisted-file",
          `\`${command}\` names ${word}, which is not in \`files\`.`,
          hint,
        );
    }
    for (const { command, files: own } of graders) {
      const word = unlisted(command, own);
      const hint = `Add \`files: [${word}]\` beside the grader's command.`;
      if (word)
        draft.warn(
          ["outcomes"],
          "unlisted-file",
          `The grader \`${command}\` names ${word}, which is not frozen.`,
          hint,
        );
    }
    warnOfModels(draft, protocol, arm, settings);
    if (arm.against !== null) warnOfIdleChange(draft, arm, armNamed(protocol, arm.against).subject);
  }
  for (const { path } of manifestsOf(protocol).flat()) {
    if (!/(^|\/)\.env(\.local)?$/.test(path)) continue;
    const hint = "If it holds keys, `exclude` it and name them in `secrets`.";
    draft.warn(["baseline", "files"], "env-file", `${path} will be stored with the study.`, hint);
  }

  for (const [index, stage] of protocol.stages.entries()) {
    const at = ["stages", index];
    const idle = stage.sequence
      ? []
      : stage.cases.filter((item) => !protocol.outcomes.some((each) => selects(each, item)));
    if (idle[0]) {
      const message = `No outcome is measured on ${idle.length} of the cases of stage "${stage.id}", such as "${idle[0].id}", so they won't run.`;
      draft.warn(at, "idle-cases", message, "Check their labels against each `where`.");
    }
    const repeated = repeatedInputs(stage);
    if (repeated > 0) {
      const message = `In stage "${stage.id}", ${repeated} of the cases have the input of an earlier one, which overstates the evidence.`;
      draft.warn(at, "repeated-inputs", message, "Remove them and use `repeats`, or add `cluster: input`.");
    }
    const canStop =
      !stage.cluster &&
      !stage.sequence &&
      stage.repeats === 1 &&
      stage.role !== "pilot" &&
      stage.decide.some(
        ({ outcome, rule }) => termsOf(rule).claimsGain && scaleOf(outcomeNamed(protocol, outcome)) === "binary",
      );
    if (stage.stop_early && !canStop) {
      const hint =
        "It is sound only for `helps` on a yes-or-no outcome, with no repeats, clusters or sequences, outside a pilot.";
      draft.warn([...at, "stop_early"], "unused-key", `\`stop_early\` can't stop stage "${stage.id}".`, hint);
    }
  }
}

/** An arm that adds what it meant to replace runs as the baseline does, and would be found not to help. */
function warnOfIdleChange(draft: Draft, { name, changes, subject }: Arm, base: Subject): void {
  const words = subject.run.flatMap(wordsOf).map((word) => posix.normalize(word));
  const isNew = (path: string): boolean => !base.files.some((entry) => entry.path === path);
  const added = subject.files.find(({ path }) => changes.join() === `files.${path}` && isNew(path))?.path;
  const old = base.files.find(({ path }) => words.includes(path) && posix.extname(path) === posix.extname(added ?? ""));
  if (added && old && posix.extname(added) && !words.includes(added)) {
    const message = `Arm "${name}" adds ${added}, but its command still runs ${old.path}.`;
    const hint = `To swap the file, write \`files: { ${old.path}: ${added} }\`.`;
    draft.warn([...armPath(name), "files"], "idle-change", message, hint);
  }
  for (const variable of Object.keys(subject.env).filter((each) => !Object.hasOwn(base.env, each))) {
    const near = Object.keys(base.env).find(
      (other) => distance(other.toUpperCase(), variable.toUpperCase()) <= 2 && other.length > 3,
    );
    if (!near) continue;
    const message = `Arm "${name}" adds the variable ${variable}, and leaves ${near} as it is.`;
    draft.warn([...armPath(name), "env", variable], "idle-change", message, "Check its spelling.");
  }
}

function warnOfModels(draft: Draft, protocol: Protocol, { name, subject }: Arm, settings: Settings): void {
  const keyNames = Object.values(settings.models).map(({ key_env }) => key_env);
  const providerKey = /^(ANTHROPIC|OPENAI|AZURE_OPENAI|OPENROUTER|GEMINI|MISTRAL|GROQ|TOGETHER)_(API_KEY|AUTH_TOKEN)$/;
  for (const secret of subject.secrets.filter((each) => providerKey.test(each) || keyNames.includes(each))) {
    const hint =
      "Use the gateway: name the model in lab.yaml and add `model: ALIAS`. The key then stays outside, cost is counted, and a provider's outage is not scored as the agent's failure.";
    draft.warn([...armPath(name), "secrets"], "model-key", `${secret} passes a model key into the sandbox.`, hint);
  }

  const { tokens, dollars, calls } = subject.limits;
  const models = Object.values(subject.models);
  const rates = models.flatMap(({ alias }) =>
    Object.values(settings.models[alias]?.price ?? {}).map((rate) => Number(rate) / 1e6),
  );
  const unreachable = (limit: string, other: string): void => {
    const message = `${limit} can never be reached, because ${other} stops the trial first.`;
    draft.warn([...armPath(name), "limits"], "unreachable-limit", message, "Remove it, or raise the other.");
  };
  if (tokens && dollars && rates.length > 0) {
    // Cached input can cost a tenth of its price, or twice it.
    if (tokens * Math.min(...rates) * 0.1 > dollars)
      unreachable(`limits.tokens (${tokens})`, `limits.dollars (${dollars})`);
    if (tokens * Math.max(...rates) * 2 < dollars)
      unreachable(`limits.dollars (${dollars})`, `limits.tokens (${tokens})`);
  }
  for (const { alias, parameters } of models) {
    const most = parameters.max_tokens;
    if (tokens && most && most > tokens) unreachable(`max_tokens of "${alias}" (${most})`, `limits.tokens (${tokens})`);
  }
  if (dollars && protocol.budget && dollars > protocol.budget)
    unreachable(`limits.dollars (${dollars})`, "the study's budget");
  if (calls && calls > 1 && subject.prompt) unreachable(`limits.calls (${calls})`, "the answer to a prompt's one call");
}
