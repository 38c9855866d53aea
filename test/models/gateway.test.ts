import { duplexPair } from "node:stream";
import { describe, expect, test } from "vitest";
import { requestText, toolCalls } from "../../models/content.ts";
import { apis, connect, gateway, hello, realKey } from "./setup.ts";

const tools = [
  { name: "read", input: { path: "é.txt" } },
  { name: "list", input: {} },
];

describe.each(apis)("the official %s SDK", (api) => {
  test.each([false, true])("works unchanged, and is recorded (stream: %s)", async (stream) => {
    const step = { text: "héllo 🙂", tools, model: "m1-0501", usage: { input: 4, cacheRead: 6, output: 20 } };
    const { say, session, requests, env } = await gateway(step, { api });
    expect(await say(api, { stream })).toBe("héllo 🙂");
    const { calls, fault } = await session.close();
    expect(fault).toBeUndefined();
    expect(calls).toMatchObject([{ text: "héllo 🙂", answeringModel: "m1-0501", stop: "tool-use", request: hello }]);
    expect(calls[0].usage).toEqual({ input: 4, cacheRead: 6, cacheWrite: 0, cacheWriteHour: 0, output: 20 });
    expect(toolCalls(calls)).toEqual(tools);
    expect(JSON.stringify(requests[0].headers)).toContain(realKey);
    expect(JSON.stringify(requests)).not.toContain(env.OPENAI_API_KEY);
    expect(JSON.stringify([env, calls])).not.toContain(realKey);
  });

  test("lists only the protocol's models, without asking the provider", async () => {
    const made = await gateway("hi", { api, name: "org/m1" });
    expect((await made[api].models.list()).data.map(({ id }) => id)).toEqual(["org/m1"]);
    expect((await made[api].models.retrieve("org/m1")).id).toBe("org/m1");
    await expect(made[api].models.retrieve("m2")).rejects.toMatchObject({ status: 404 });
    expect(made.requests).toEqual([]);
  });

  test("gets each part of a stream as it comes, and one that it leaves is still charged", async () => {
    const made = await gateway({ text: "x".repeat(80), fail: "stall" }, { api });
    const endpoint = api === "openai" ? made.openai.chat.completions : made.anthropic.messages;
    for await (const event of await endpoint.create({ ...hello, model: "m1", stream: true })) {
      if (JSON.stringify(event).includes("xxx")) break;
    }
    const { calls } = await made.session.close();
    expect(calls).toMatchObject([{ failure: { kind: "abandoned" }, usage: { estimated: true } }]);
    expect(calls[0].usage.output).toBeGreaterThanOrEqual(10);
    expect(made.charges[0].dollars).toBeGreaterThan(0);
  });

  test.each([
    [{ status: 401, error: `Incorrect key ${realKey}` }, false],
    [{ status: 403, error: "Key real-key-****cdef is not allowed" }, false],
    [{ status: 400, error: `Bad header ${realKey}`, headers: { "x-echo": realKey } }, false],
    [{ fail: "error", error: `Bad header ${realKey}` }, true],
  ])("never sees the real key in an error: %j", async (step, stream) => {
    const { say, session } = await gateway(step, { api });
    const error = await say(api, { stream }).catch((error) => error);
    const { calls, fault } = await session.close();
    expect(error).toBeInstanceOf(Error);
    const seen = JSON.stringify([error.message, error.error, [...(error.headers ?? [])], calls, fault?.message]);
    expect(seen).not.toContain("real-key");
  });

  test("never sees the real key in an answer", async () => {
    const { say } = await gateway(`Your key is ${realKey}`, { api });
    expect(await say(api)).toBe("Your key is [secret LAB_TEST_KEY]");
  });

  test("is refused a model that the protocol does not name, which is reported", async () => {
    const { say, session, requests } = await gateway("hi", { api });
    await expect(say(api, { model: "bigger" })).rejects.toThrow("does not name bigger");
    expect(await session.close()).toMatchObject({ unnamed: "bigger", calls: [] });
    expect(requests).toEqual([]);
  });
});

test("a named model through the other API is reported too", async () => {
  const { say, session } = await gateway("hi", { api: "openai" });
  await expect(say("anthropic")).rejects.toMatchObject({ status: 403 });
  expect((await session.close()).unnamed).toBe("m1 through the anthropic API");
});

test("a stream has a usage chunk only if the subject asked for one", async () => {
  const { openai } = await gateway("hi");
  const empty = async (more) => {
    let count = 0;
    const stream = await openai.chat.completions.create({ ...hello, model: "m1", stream: true, ...more });
    for await (const { choices } of stream) count += choices.length === 0 ? 1 : 0;
    return count;
  };
  expect([await empty(), await empty({ stream_options: { include_usage: true } })]).toEqual([0, 1]);
});

test("OpenAI's Responses API is recorded, streamed or not", async () => {
  const { openai, session, requests } = await gateway(
    [
      { text: "hi", tools },
      { text: "hi", stop: "truncated" },
    ],
    {
      parameters: { max_tokens: 20 },
    },
  );
  expect((await openai.responses.create({ model: "m1", input: "a" })).output_text).toBe("hi");
  const types = [];
  for await (const { type } of await openai.responses.create({ model: "m1", input: "b", stream: true }))
    types.push(type);
  expect(types.at(-1)).toBe("response.incomplete");
  await expect(openai.responses.create({ model: "m1", background: true })).rejects.toMatchObject({ status: 400 });
  expect((await session.close()).calls).toMatchObject([
    { text: "hi", toolCalls: tools, stop: "tool-use", dollars: 0.000105 },
    { text: "hi", stop: "truncated", dollars: 0.000105 },
  ]);
  expect(requests[0].body.max_output_tokens).toBe(20);
});

test("roles have their own models, and frozen parameters replace the subject's", async () => {
  const { env, say, openai, session, requests } = await gateway("hi", {
    roles: { critic: "cold", default: "main", "text-vectors": "vectors" },
    others: { cold: { parameters: { temperature: 0, max_tokens: 9 } }, vectors: { name: "e1" } },
  });
  expect(env).toMatchObject({ LAB_MODEL: "m1", LAB_MODEL_CRITIC: "m1@critic", LAB_MODEL_TEXT_VECTORS: "e1" });
  await say("openai", { temperature: 1 });
  await say("openai", { model: "m1@critic", temperature: 1, max_tokens: undefined, max_completion_tokens: 99 });
  expect((await openai.embeddings.create({ model: "e1", input: "abc" })).data[0].embedding).toEqual([3, 1]);
  expect(requests[0].body).toEqual({ ...hello, model: "m1", temperature: 1 });
  expect(requests[1].body).toEqual({ messages: hello.messages, model: "m1", temperature: 0, max_completion_tokens: 9 });
  const { calls } = await session.close();
  expect(calls.map(({ role }) => role)).toEqual(["default", "critic", "text-vectors"]);
  expect(calls[2].dollars).toBe(0.00003);
});

test("counting tokens is free, is no call of the limit's, and may be missing", async () => {
  const made = await gateway(["", { status: 404 }, "hi"], { api: "anthropic", limits: { calls: 1 } });
  const count = () =>
    made.anthropic.beta.messages.countTokens({ model: "m1", messages: hello.messages }, { query: { beta: true } });
  expect((await count()).input_tokens).toBe(10);
  expect(made.requests[0]).toMatchObject({
    path: "/v1/messages/count_tokens?beta=true",
    headers: { "anthropic-beta": expect.stringContaining("token-counting") },
  });
  await expect(count()).rejects.toMatchObject({ status: 404 });
  await made.say("anthropic");
  const { calls, fault, limit } = await made.session.close();
  expect([calls.map(({ dollars }) => dollars), fault, limit]).toEqual([[0, 0, 0.000105], undefined, undefined]);
});

test("another trial's key, other endpoints and bad bodies go no further", async () => {
  const { env, open, requests, session } = await gateway("hi");
  const other = await connect(open());
  const post = async (path, body, key = env.OPENAI_API_KEY) => {
    const headers = { authorization: `Bearer ${key}` };
    return (await fetch(env.OPENAI_BASE_URL + path, { method: "POST", headers, body })).status;
  };
  const good = JSON.stringify({ ...hello, model: "m1" });
  expect(await post("/chat/completions", good, other.env.OPENAI_API_KEY)).toBe(401);
  expect(await post("/files", good)).toBe(404);
  const nested = `{"model":"m1","messages":${"[".repeat(1e5)}${"]".repeat(1e5)}}`;
  for (const body of ["{", "null", "{}", nested]) expect(await post("/chat/completions", body)).toBe(400);
  expect(await post("/chat/completions", Buffer.alloc(2 ** 25 + 1))).toBe(413);
  expect(await session.close()).toMatchObject({ calls: [], fault: { code: "setup-failed" } });
  await expect(post("/chat/completions", good)).rejects.toThrow();
  expect(requests).toEqual([]);
});

test.each([
  ["/v1/chat/completions", { model: "m1" }, "not-needed", "HTTP 401: Use the key in"],
  ["/v1/completions", {}, undefined, "POST /v1/completions with HTTP 404: Use a path"],
  ["/v1/rerank", { model: "m1" }, undefined, "HTTP 404"],
  ["/v1/chat/completions", hello, undefined, "LAB_MODEL"],
  ["/api/event_logging/batch", { events: [] }, "none", undefined],
  ["/api/hello", undefined, "none", undefined],
])("a refusal of %s %j is a fault only if it was for a model and none answered", async (path, body, key, quoted) => {
  for (const answered of [false, true]) {
    const { env, say, session } = await gateway("hi");
    const headers = { authorization: `Bearer ${key ?? env.OPENAI_API_KEY}` };
    await fetch(env.ANTHROPIC_BASE_URL + path, { method: body ? "POST" : "HEAD", headers, body: JSON.stringify(body) });
    if (answered) await say("openai");
    const { fault } = await session.close();
    expect(fault?.message).toEqual(quoted && !answered ? expect.stringContaining(quoted) : undefined);
  }
});

test("a connection need not be a socket", async () => {
  const { session, env } = await gateway("hi");
  const [near, far] = duplexPair();
  session.accept(far);
  const body = JSON.stringify({ ...hello, model: "m1" });
  const head = `Host: lab\r\nConnection: close\r\nX-Api-Key: ${env.OPENAI_API_KEY}\r\nContent-Length: ${body.length}`;
  near.write(`POST /v1/chat/completions HTTP/1.1\r\n${head}\r\n\r\n${body}`);
  expect((await near.toArray()).join("")).toContain('"content":"hi"');
});

test("requestText has each text once, as it was typed, and no markup", async () => {
  const { say, session } = await gateway("hi", { api: "anthropic" });
  const system = [{ type: "text", text: 'Say "please".\nAlways.', cache_control: { type: "ephemeral" } }];
  await say("anthropic", { system });
  await say("anthropic", { system, messages: [...hello.messages, { role: "user", content: "again" }] });
  expect(requestText((await session.close()).calls)).toBe('Say "please".\nAlways.\nhello\nagain');
});

test.each([
  [{ calls: 2 }, "call-limit", 2],
  [{ tokens: 30 }, "token-limit", 3],
  [{ dollars: 0.000315 }, "dollar-limit", 4],
])("%j stops the trial", async (limits, limit, made) => {
  const { say, session, requests } = await gateway("hi", { limits });
  while (!session.signal.aborted) await say("openai").catch(() => {});
  await expect(say("openai")).rejects.toMatchObject({ status: 403 });
  expect(requests).toHaveLength(made);
  const record = await session.close();
  expect([record.limit, record.fault]).toEqual([limit, undefined]);
});

test("a subject that uses all of its limits and no more has met none", async () => {
  const { say, session } = await gateway("hi", { limits: { calls: 1, tokens: 15, dollars: 0.000105 } });
  await say("openai");
  expect((await session.close()).limit).toBeUndefined();
});

test("calls made at once can't pass the call limit", async () => {
  const { say, session, requests } = await gateway("hi", { limits: { calls: 2 } });
  await Promise.allSettled(Array.from({ length: 6 }, () => say("openai")));
  expect((await session.close()).limit).toBe("call-limit");
  expect(requests.length).toBeLessThanOrEqual(2);
});

test("a spent budget stops the trial, and a ledger that fails is the lab's error", async () => {
  const spent = await gateway("hi", { refusal: () => "The budget is spent." });
  await expect(spent.say("openai")).rejects.toThrow("The budget is spent.");
  expect(spent.session.signal.aborted).toBe(true);
  expect(await spent.session.close()).toMatchObject({ budget: "The budget is spent.", calls: [] });

  const refusal = () => {
    throw new Error("disk full");
  };
  const broken = await gateway("hi", { refusal });
  await expect(broken.say("openai")).rejects.toThrow();
  expect(broken.session.signal.aborted).toBe(true);
  await expect(broken.session.close()).rejects.toThrow("disk full");
});
