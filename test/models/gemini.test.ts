import { GoogleGenAI } from "@google/genai";
import { expect, test } from "vitest";
import { gateway, provider, realKey } from "./setup.ts";

const tools = [{ name: "read", input: { path: "é.txt" } }];

async function client(script, options = {}) {
  const made = await gateway(script, { api: "gemini", ...options });
  const httpOptions = { baseUrl: made.env.GOOGLE_GEMINI_BASE_URL, retryOptions: { attempts: 1 } };
  const { models } = new GoogleGenAI({ apiKey: made.env.GEMINI_API_KEY, vertexai: false, httpOptions });
  const streamed = async (model = "m1") => {
    const parts = [];
    for await (const { candidates } of await models.generateContentStream({ model, contents: "hello" })) {
      parts.push(...candidates[0].content.parts);
    }
    return parts;
  };
  return { ...made, google: models, streamed };
}

test("Google's SDK works unchanged, streamed or not, and is recorded", async () => {
  const step = { text: "héllo 🙂", tools, model: "m1-001", usage: { input: 4, cacheRead: 6, output: 20 } };
  const { google, streamed, session, requests, env } = await client(step, { parameters: { temperature: 0 } });
  const whole = await google.generateContent({ model: "m1", contents: "hello", config: { temperature: 1, topK: 3 } });
  expect(whole.functionCalls).toEqual([{ name: "read", args: tools[0].input }]);
  expect((await streamed()).map(({ text }) => text ?? "").join("")).toBe("héllo 🙂");
  const usage = { input: 4, cacheRead: 6, cacheWrite: 0, cacheWriteHour: 0, output: 20 };
  const { calls } = await session.close();
  expect(calls).toMatchObject(
    Array(2).fill({ text: "héllo 🙂", toolCalls: tools, answeringModel: "m1-001", stop: "tool-use" }),
  );
  expect(calls.map((call) => call.usage)).toEqual([usage, usage]);
  expect(requests[0].body.generationConfig).toEqual({ temperature: 0, topK: 3 });
  expect(requests[0].headers["x-goog-api-key"]).toBe(realKey);
  expect(JSON.stringify(requests)).not.toContain(env.GEMINI_API_KEY);
});

test("it counts tokens, embeds and lists models", async () => {
  const { google, session } = await client("hi");
  expect((await google.countTokens({ model: "m1", contents: "hello" })).totalTokens).toBe(10);
  expect((await google.embedContent({ model: "m1", contents: "x".repeat(400) })).embeddings).toEqual([
    { values: [3, 1] },
  ]);
  expect((await google.list()).page.map(({ name }) => name)).toEqual(["models/m1"]);
  const [counted, embedded] = (await session.close()).calls;
  expect([counted.dollars, embedded.usage.estimated]).toEqual([0, true]);
  expect(embedded.usage.input).toBeGreaterThanOrEqual(100);
});

test("it raises an error for a stream that breaks off, and for a model that is not named", async () => {
  const broken = await client({ text: "Half an answer", fail: "end" });
  await expect(broken.streamed()).rejects.toMatchObject({ status: 502 });
  expect((await broken.session.close()).fault.code).toBe("provider-failed");
  const other = await client("hi");
  await expect(other.streamed("bigger")).rejects.toMatchObject({ status: 403 });
  expect((await other.session.close()).unnamed).toBe("bigger");
});

test("thinking is paid for and kept apart, and a blocked prompt is a refusal", async () => {
  const parts = [{ text: "Let me see.", thought: true }, { text: "Four." }];
  const usageMetadata = { promptTokenCount: 5, candidatesTokenCount: 2, thoughtsTokenCount: 70 };
  const bodies = [
    { candidates: [{ content: { parts }, finishReason: "STOP" }], usageMetadata },
    { promptFeedback: { blockReason: "OTHER" }, usageMetadata: { promptTokenCount: 5 } },
  ];
  const { google, session } = await client(bodies.map((body) => ({ raw: JSON.stringify(body) })));
  for (const _ of bodies) await google.generateContent({ model: "m1", contents: "hello" });
  expect((await session.close()).calls).toMatchObject([
    { text: "Four.", thinking: "Let me see.", usage: { input: 5, output: 72 } },
    { stop: "refusal", usage: { input: 5, output: 0 } },
  ]);
});

test("Gemini's variables are set only for a subject that has such a model", async () => {
  expect((await provider("hi")).open().env("http://gateway")).not.toHaveProperty("GEMINI_API_KEY");
});
