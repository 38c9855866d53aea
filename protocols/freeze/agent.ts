import { agents } from "../../agents/agents.ts";
import { listText } from "../../common/text.ts";
import type { KeyPath } from "../../input/yaml.ts";
import type { Draft } from "../draft/draft.ts";
import type { DraftArm } from "../draft/schema.ts";
import type { Subject } from "../protocol.ts";

/** A subject less the command and the variables that its agent's preset gave it. */
export function withoutPreset(subject: Subject): Subject {
  if (!subject.agent) return subject;
  const { variables } = agents[subject.agent];
  const env = Object.entries(subject.env).filter(([name, value]) => variables[name] !== value);
  return { ...subject, run: [], env: Object.fromEntries(env) };
}

/** An arm's `run` takes the place of the agent that it builds on, and its `agent` takes the place of a `run`. */
export function agentAfter(base: Subject, keys: DraftArm, at: KeyPath, draft: Draft): Subject["agent"] {
  if (keys.agent && keys.run) {
    const hint = "Remove one. What must happen before the agent starts goes in `setup`.";
    throw draft.error([...at, "agent"], "no-subject", "`agent` is a command, so it can't stand beside `run`.", hint);
  }
  return keys.agent ?? (keys.run === undefined ? base.agent : undefined);
}

/** Expands `agent` into a command and variables. They are frozen, so that a later release runs the same. */
export function withPreset(subject: Subject, keys: DraftArm, at: KeyPath, draft: Draft): Subject {
  if (!subject.agent) return subject;
  const { title, apis, command, variables } = agents[subject.agent];
  const model = subject.models.default;
  if (!model) {
    const hint = "Add `model: ALIAS`, with an alias from lab.yaml. Among several roles, the agent's is `default`.";
    throw draft.error([...at, "agent"], "no-model", `${title} needs a model.`, hint);
  }
  if (!apis.includes(model.api)) {
    const message = `${title} can't call "${model.alias}", whose API is ${model.api}: it speaks only ${listText(apis)}.`;
    const others = Object.entries(agents).flatMap(([name, agent]) => (agent.apis.includes(model.api) ? name : []));
    const hint = `Name another model, or an agent that speaks ${model.api}: ${others.join(", ")}.`;
    throw draft.error([...at, keys.model ? "model" : "agent"], "wrong-api", message, hint);
  }
  return { ...subject, run: [command(model.api)], env: { ...variables, ...subject.env } };
}
