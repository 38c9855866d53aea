import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { addressOf } from "../../models/apis/table.ts";
import { diagnose, retryAfterOf } from "../../models/blame.ts";
import { requestFor, structuredAnswer } from "../../models/prompt.ts";
import { proxyFor } from "../../models/proxy.ts";
import { splitThinking } from "../../models/thinking.ts";

const parameters = { type: "object", properties: { city: { type: "string" } } };
const toolCall = (id, city) => ({
  id,
  type: "function",
  function: { name: "weather", arguments: `{"city":"${city}"}` },
});
const image = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
const conversation = {
  system: "Be brief.",
  tools: [{ type: "function", function: { name: "weather", parameters } }],
  prompt: [
    { role: "user", content: [{ type: "text", text: "Here?" }, image] },
    { role: "assistant", content: null, tool_calls: [toolCall("a", "Oslo"), toolCall("b", "Lima")] },
    { role: "tool", tool_call_id: "a", content: "snow" },
    { role: "tool", tool_call_id: "b", content: "fog" },
  ],
};
const bodyFor = (api) => requestFor({ api, name: "m", parameters: {} }, conversation).body;

test("a conversation with an image and tool calls, for Anthropic", () => {
  const text = (text) => ({ type: "text", text });
  const use = (id, city) => ({ type: "tool_use", id, name: "weather", input: { city } });
  const result = (tool_use_id, said) => ({ type: "tool_result", tool_use_id, content: [text(said)] });
  const source = { type: "base64", media_type: "image/png", data: "AAAA" };
  expect(bodyFor("anthropic")).toEqual({
    model: "m",
    max_tokens: 4096,
    system: [text("Be brief.")],
    tools: [{ name: "weather", input_schema: parameters }],
    messages: [
      { role: "user", content: [text("Here?"), { type: "image", source }] },
      { role: "assistant", content: [use("a", "Oslo"), use("b", "Lima")] },
      { role: "user", content: [result("a", "snow"), result("b", "fog")] },
    ],
  });
});

test("the same for the Responses API", () => {
  const content = [
    { type: "input_text", text: "Here?" },
    { type: "input_image", image_url: image.image_url.url, detail: "auto" },
  ];
  expect(bodyFor("openai-responses")).toEqual({
    model: "m",
    store: false,
    tools: [{ type: "function", name: "weather", parameters, strict: false }],
    input: [
      { type: "message", role: "system", content: "Be brief." },
      { type: "message", role: "user", content },
      { type: "function_call", call_id: "a", name: "weather", arguments: '{"city":"Oslo"}' },
      { type: "function_call", call_id: "b", name: "weather", arguments: '{"city":"Lima"}' },
      { type: "function_call_output", call_id: "a", output: "snow" },
      { type: "function_call_output", call_id: "b", output: "fog" },
    ],
  });
});

test("the same for Gemini", () => {
  const call = (city) => ({ functionCall: { name: "weather", args: { city } }, thoughtSignature: expect.any(String) });
  const result = (output) => ({ functionResponse: { name: "weather", response: { output } } });
  expect(bodyFor("gemini")).toEqual({
    systemInstruction: { parts: [{ text: "Be brief." }] },
    tools: [{ functionDeclarations: [{ name: "weather", parametersJsonSchema: parameters }] }],
    generationConfig: {},
    contents: [
      { role: "user", parts: [{ text: "Here?" }, { inlineData: { mimeType: "image/png", data: "AAAA" } }] },
      { role: "model", parts: [call("Oslo"), call("Lima")] },
      { role: "user", parts: [result("snow"), result("fog")] },
    ],
  });
});

test.each([
  ["anthropic", undefined, "messages", "https://api.anthropic.com/v1/messages"],
  ["anthropic", "https://relay.test/anthropic/", "messages", "https://relay.test/anthropic/v1/messages"],
  ["openai", "https://mine.openai.azure.com/", "chat", "https://mine.openai.azure.com/openai/v1/chat/completions"],
  ["gemini", undefined, "generate", "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"],
])("the address for %s at %s", (api, url, endpoint, address) => {
  expect(addressOf({ api, url, name: "m" }, endpoint).href).toBe(address);
});

test.each([
  ["corp.test", "models.corp.test", false],
  [".corp.test", "models.corp.test", false],
  ["corp.test", "notcorp.test", true],
  ["", "localhost", false],
])("with NO_PROXY=%s, the choice of a proxy for %s is %s", async (exempt, host, isUsed) => {
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("https_proxy", "http://127.0.0.1:1");
  vi.stubEnv("no_proxy", exempt);
  expect((await proxyFor(new URL(`https://${host}/v1`)))?.href).toBe(isUsed ? "http://127.0.0.1:1/" : undefined);
});

test.each([
  ["<think>a</think>\n<think>b</think> c", "a\n\nb", "c"],
  [" [THINK]a[/THINK]c", "a", "c"],
  ["a\n</think>\n\nc", "a", "c"],
  ["<think>a", "a", ""],
  ["<think>a</think>Close it with </think>.", "a", "Close it with </think>."],
])("%j has thinking", (text, thinking, answer) => {
  expect(splitThinking(text)).toEqual({ thinking, answer });
});

test.each(["Models write <think>so</think>.", "End with `</think>`.", '{"reason": "It has </think> in it."}'])(
  "%j only speaks of thinking",
  (text) => expect(splitThinking(text)).toEqual({ thinking: "", answer: text }),
);

test("whatever a model thinks, the answer after it is the same", () => {
  const words = fc.string().filter((text) => !/[<[]/.test(text));
  const property = fc.property(words, words, (thought, answer) => {
    expect(splitThinking(answer).answer).toBe(answer);
    expect(splitThinking(`<think>${thought}</think>${answer}`).answer).toBe(answer.trimStart());
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['Sure.\n{"a": {"b": 1}}\n', { a: { b: 1 } }],
  ['For {input}:\n```json\n{"a": 1}\n```', { a: 1 }],
  ['It says {"a": 1}, which is wrong.', undefined],
  ['Either {"a": 1} or {"a": 2}', undefined],
])("the structured answer in %j is %j", (text, json) => {
  expect(structuredAnswer({ text, toolCalls: [] })).toEqual(json);
});

test("a failed response is blamed by its error, and not by the request that it repeats", () => {
  const response = { instructions: "If the prompt is too long, say invalid_prompt.", error: { code: "server_error" } };
  const trouble = { status: 200, text: JSON.stringify({ type: "response.failed", response }) };
  expect(diagnose(trouble, "responses", [])).toEqual({ kind: "provider", passing: true });
});

test("Gemini's rate limit speaks of billing, and is still one to wait for", () => {
  const error = { message: "Check your plan and billing details.", details: [{ retryDelay: "12.5s" }] };
  const trouble = { status: 429, text: JSON.stringify({ error }) };
  expect([diagnose(trouble, "generate", []).passing, retryAfterOf(trouble)]).toEqual([true, 12.5]);
});
