import type { Agent } from "../../agents/agent.ts";
import { agents } from "../../agents/agents.ts";
import { apis, versionOf } from "../../models/apis/table.ts";
import type { FrozenModel } from "../../models/frozen.ts";
import { isSameModel } from "../../models/usage.ts";

export interface GatewayRole {
  role: string;
  model: FrozenModel;
  /** What the subject calls it. */
  name: string;
}

/** `default` comes first. A role whose model has the name of an earlier one is called `NAME@ROLE`. */
export function nameRoles(models: Readonly<Record<string, FrozenModel>>): GatewayRole[] {
  const order = (role: string): string => (role === "default" ? "" : role);
  const entries = Object.entries(models).sort(([a], [b]) => (order(a) < order(b) ? -1 : 1));
  return entries.map(([role, model], place) => {
    const isTaken = entries.slice(0, place).some(([, other]) => other.name === model.name);
    return { role, model, name: isTaken ? `${model.name}@${role}` : model.name };
  });
}

/**
 * Anthropic's and OpenAI's variables are always set. A subject that speaks the wrong one for its model is then reported,
 * and does not crash for want of a key as if that were its own doing. Another API's are set for a model that has it.
 */
export function variablesFor(roles: readonly GatewayRole[], url: string, key: string): Record<string, string> {
  const clients = [apis.anthropic, apis.openai, ...roles.map(({ model }) => apis[model.api])].flatMap((api) => [
    [api.urlVariable, api.addsVersion ? url : url + versionOf(api)],
    [api.keyVariable, key],
  ]);
  return {
    ...Object.fromEntries(clients),
    ...Object.fromEntries(Object.values(agents).flatMap((agent) => agentVariables(roles, agent))),
    ...Object.fromEntries(roles.map(({ role, name }) => [variableOf(role), name])),
  };
}

function variableOf(role: string): string {
  return role === "default" ? "LAB_MODEL" : `LAB_MODEL_${role.toUpperCase().replace(/\W/g, "_")}`;
}

function agentVariables(all: readonly GatewayRole[], { apis, modelVariables }: Agent): [string, string][] {
  const roles = all.filter(({ model }) => apis.includes(model.api));
  const byRole = Object.fromEntries(roles.map(({ role, name }) => [role, name]));
  return Object.entries((roles[0] && modelVariables?.(roles[0].name, byRole)) ?? {});
}

/** The first of these models that the protocol names neither in a role nor in a role's parameters. */
export function firstUnnamed(roles: readonly GatewayRole[], names: readonly string[] = []): string | undefined {
  const named = roles.flatMap(({ model: { api, name, parameters } }) => [
    name,
    ...Object.values(apis[api].endpoints).flatMap(({ otherModels }) => otherModels?.(parameters.extra ?? {}) ?? []),
  ]);
  return names.find((name) => !named.some((each) => isSameModel(each, name)));
}
