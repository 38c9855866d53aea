import { expect, onTestFinished, test, vi } from "vitest";
import { readSettings } from "../../lab/settings/settings.ts";
import { freezeModel, unusable } from "../../models/frozen.ts";
import { scratch } from "../lab.ts";

const read = (text) => readSettings(scratch({ "lab.yaml": text }));
const model = (rest) => `models:\n  m:\n    api: openai\n    name: x\n    ${rest}\n`;
const problem = (text) => {
  try {
    read(text);
  } catch (error) {
    return error.problem;
  }
};

test.each(["", "# nothing\n", "models:\n  # a: {}\nbudget:\n"])("%j has no settings", (text) => {
  expect(read(text)).toEqual({ models: {}, roles: {}, budget: {} });
});

test("zeros and typed text are kept, and a frozen model has no address, key or price", () => {
  const settings = read(`models:
  local: { api: openai, url: "http://127.0.0.1:1/v1", name: 3.10, key_env: K, price: { input: 0, output: 0.10 },
    parameters: { temperature: 0, extra: { seed: null } }, concurrency: 2 }
budget: { month: 0 }`);
  expect(settings.budget.month).toBe(0);
  expect(settings.models.local.price).toEqual({ input: "0", output: "0.10" });
  expect(freezeModel(settings, "local")).toEqual({
    alias: "local",
    api: "openai",
    name: "3.10",
    parameters: { temperature: 0, extra: { seed: null } },
  });
  expect(() => freezeModel(settings, "constructor")).toThrow('no model "constructor"');
});

test.each([
  "key: hunter2hunter2",
  "apiKey: hunter2hunter2",
  "key_env: gsk_hunter2hunter2",
  "price: sk-ant-hunter2hunter2hunter2",
  "# sk-hunter2hunter2hunter2",
  "url: https://me:hunter2@example.test/v1",
  "url: https://example.test/v1?key=hunter2",
  "parameters: { extra: { api_key: hunter2 } }",
  "url: https://example.test/v1?api-version=1&code=hunter2",
  "headers: { Helicone-Auth: hunter2 }",
  "headers: { X-Relay: Bearer hunter2 }",
  "headers: { X-Relay: hunter2hunter2hunter2hunter2hunter2 }",
])("a key in the file is refused and not repeated: %s", (line) => {
  const found = problem(model(line));
  expect(found).toMatchObject({ code: "key-in-file", at: { line: 5 } });
  expect(JSON.stringify(found)).not.toContain("hunter2");
});

test("fields that only sound like keys are allowed", () => {
  const extra = "{ prompt_cache_key: study, eos_token: END }";
  expect(problem(model(`parameters: { extra: ${extra} }`))).toBeUndefined();
});

test.each([
  ["parameters: { temprature: 0 }", "unknown-key"],
  ["parameters: { extra: { model: other } }", "bad-value"],
  ["url: localhost:8080", "bad-value"],
  ["price: { input: 1 }", "missing-key"],
  ["price: { input: -1, output: 1 }", "bad-value"],
  ["concurrency: 0", "bad-value"],
  ["headers: { Content-Length: 5 }", "bad-value"],
  ['headers: { X-Team: "a\\nb" }', "bad-value"],
  ["headers: { X Team: a }", "bad-value"],
])("%s is refused, with its line", (line, code) => {
  expect(problem(model(line))).toMatchObject({ code, at: { line: 5 } });
});

test("a model that can't be called says why", () => {
  vi.stubEnv("OPENAI_API_KEY", "");
  onTestFinished(() => vi.unstubAllEnvs());
  const local = read(model("url: http://127.0.0.1:1/v1"));
  const frozen = freezeModel(local, "m");
  const why = (settings, underBudget = false) => unusable(settings, frozen, { underBudget })?.code;
  expect(why(local)).toBeUndefined();
  expect(why(local, true)).toBe("no-price");
  expect(why(read(""))).toBe("unknown-model");
  expect(why(read(model("")))).toBe("no-key");
  expect(why(read(model("").replace("openai", "anthropic")))).toBe("model-api-changed");
});
