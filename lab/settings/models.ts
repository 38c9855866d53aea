import { type Admitted, choice, decimal, fields, integer, map, number, type Schema, text } from "../../input/schema.ts";

const perMillion = (what: string): Schema<string> => decimal(`Dollars for a million ${what}.`, { minimum: 0 });

const price = fields(
  {
    input: perMillion("input tokens"),
    output: perMillion("output tokens"),
    cache_read: perMillion("tokens read from the cache"),
    cache_write: perMillion("tokens written to the cache"),
  },
  ["input", "output"],
  "Dollars for a million tokens, such as { input: 3, output: 15 }. Default: the provider's listed price.",
);

const parameters = fields({
  temperature: number("The sampling temperature.", { minimum: 0 }),
  top_p: number("The share of probability to sample from.", { minimum: 0, maximum: 1 }),
  max_tokens: integer("The most tokens in one answer."),
  extra: map<unknown>({}, "Other fields of the request, as the API names them, but not the model or the messages.", {
    propertyNames: { not: { enum: ["model", "messages", "input", "contents", "stream", "stream_options"] } },
  }),
});

const model = fields(
  {
    api: choice(
      ["anthropic", "openai", "openai-responses", "gemini"],
      "The API. `openai` is also that of Azure and of any compatible server.",
    ),
    name: text("The model's name, as the provider spells it."),
    url: text("The server's address, such as http://127.0.0.1:8080/v1. Default: the provider's own."),
    key_env: text("The name of the variable that holds the key."),
    headers: map(text(), "Further headers of each request. A dollar sign and a name in braces stand for a variable.", {
      propertyNames: { pattern: "^[\\w-]+$" },
    }),
    price,
    parameters,
    concurrency: integer("The most calls at one time."),
  },
  ["api", "name"],
);

const roles = fields(
  {
    reviewer: text("The model that reads a protocol before it runs."),
    critic: text("The model that tries to refute a passing result."),
    miner: text("The model that finds corrections and stated rules in transcripts."),
    drafter: text("The model that proposes ideas, and turns one into an arm."),
  },
  [],
  "The model for each role, by alias, such as { critic: large }.",
);

export const modelKeys = {
  models: map(model, "Models by alias. An alias has letters, digits, `-`, `_` and `.`.", {
    propertyNames: { pattern: "^[A-Za-z0-9][\\w.-]*$" },
  }),
  roles,
  budget: fields({ month: number("Dollars for a calendar month, in UTC.", { minimum: 0 }) }),
};

export type ModelSettings = Admitted<typeof model>;

export type ModelParameters = Admitted<typeof parameters>;
export type ModelRole = keyof Admitted<typeof roles>;

const variable = /\$\{([A-Z_][A-Z0-9_]*)\}/g;

/** The variables that a model's headers take. They are treated as its key is. */
export function headerVariables({ headers = {} }: Pick<ModelSettings, "headers">): string[] {
  return Object.values(headers).flatMap((value) => [...value.matchAll(variable)].map(([, name = ""]) => name));
}

/** A header's value, with each variable's value in its place. */
export function withVariables(value: string, read = (name: string): string => process.env[name]?.trim() ?? ""): string {
  return value.replace(variable, (_, name: string) => read(name));
}
