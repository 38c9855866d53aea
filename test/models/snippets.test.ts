import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findProvider } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { readSettings } from "../../lab/settings/settings.ts";
import { priceOf } from "../../models/price-list.ts";
import { root, scratch } from "../lab.ts";

const read = (path) => readFileSync(join(root, path), "utf8");
const under = (folder, pattern) =>
  readdirSync(join(root, folder), { recursive: true })
    .filter((path) => pattern.test(path))
    .map((path) => join(folder, path));

/** Every model that a page, an example or `lab init` shows. A line that is commented out is meant to be used. */
const shown = [
  "README.md",
  "cli/shared/new-lab.ts",
  ...under("docs", /\.md$/),
  ...under("examples", /(\.md|lab\.yaml)$/),
].flatMap((file) =>
  [...read(file).matchAll(/^models:.*(?:\n +.*)*/gm)].flatMap(([block]) => {
    const { models } = parse(block.replace(/^( +)# (\w+: \{)/gm, "$1$2"));
    return Object.entries(models ?? {}).map(([alias, model]) => [file, alias, model]);
  }),
);

/** The makers' SDKs drop a model from their types when it is retired, and a field when no current model takes it. */
const anthropicTypes = read("node_modules/@anthropic-ai/sdk/resources/messages/messages.d.ts");
const openaiModels = read("node_modules/openai/resources/shared.d.ts");
const requestTypes = {
  anthropic: [anthropicTypes, "MessageCreateParamsBase"],
  openai: [read("node_modules/openai/resources/chat/completions/completions.d.ts"), "ChatCompletionCreateParamsBase"],
  "openai-responses": [read("node_modules/openai/resources/responses/responses.d.ts"), "ResponseCreateParamsBase"],
  gemini: [read("node_modules/@google/genai/dist/genai.d.ts"), "GenerationConfig"],
};

function flawsOf({ api, name, url, parameters = {} }) {
  // What a server of the user's own accepts can't be known.
  if (url?.includes("127.0.0.1")) return [];
  const isCurrent =
    {
      anthropic: () => new RegExp(`^export type Model = .*'${name}'`, "m").test(anthropicTypes),
      gemini: () =>
        findProvider({ providerId: "google" }).models.some(({ id, deprecated }) => id === name && !deprecated),
    }[api] ?? (() => new RegExp(`^export type ChatModel = .*'${name}'`, "m").test(openaiModels));
  const [types, type] = requestTypes[api];
  const [fields] = new RegExp(`interface ${type} \\{.*?\\n\\}`, "s").exec(types);
  const { extra = {}, max_tokens: _, ...sampling } = parameters;
  const named = Object.keys(api === "gemini" ? (extra.generationConfig ?? {}) : extra);
  return [
    ...(isCurrent() ? [] : ["not current"]),
    ...(priceOf({ api, name, url }) ? [] : ["no listed price"]),
    // Current Claude models and OpenAI's reasoning models reject these, and Google advises against them.
    ...Object.keys(sampling),
    ...named.filter((field) => !new RegExp(`^ +${field}\\??:`, "m").test(fields)),
  ];
}

test.each(shown)("%s gives %s a current model, with parameters that it accepts", (_, alias, model) => {
  readSettings(scratch({ "lab.yaml": stringify({ models: { [alias]: model } }) }));
  expect(flawsOf(model)).toEqual([]);
});

test("the check finds the snippets, and would find a retired model or a rejected parameter", () => {
  expect(new Set(shown.map(([, , { api }]) => api))).toEqual(new Set(Object.keys(requestTypes)));
  const parameters = { temperature: 0, extra: { effort: "low" } };
  expect(flawsOf({ api: "anthropic", name: "claude-sonnet-4-5", parameters })).toEqual([
    "not current",
    "temperature",
    "effort",
  ]);
});
