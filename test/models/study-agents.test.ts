import { expect } from "vitest";
import { lab, longTest } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { events, finished, json, protocol, registered } from "../study.ts";
import { byArm, settings, streamOf } from "./studies.ts";

/** A subject's file. `sh post.sh PATH JSON` prints the answer, and exits 1 on any HTTP error. */
const post = 'curl -sSf "$ANTHROPIC_BASE_URL$1" -H "x-api-key: $ANTHROPIC_API_KEY" -d "$2" || exit 1\n';
const call = (path, body) => `sh post.sh '${path}' '${JSON.stringify(body)}'`;

async function agent(script, run, { models = { small: {} }, model = "small", ...rest } = {}) {
  const { url, requests } = await modelServer(script);
  const outcomes = { ok: { when: { output: { contains: "yes" } } } };
  const draft = protocol(run, { baseline: { model, files: ["post.sh"] }, outcomes, ...rest });
  return { draft, files: { "lab.yaml": settings(url, models), "post.sh": post }, requests };
}

const tokens = (input_tokens, output_tokens) => ({ input_tokens, output_tokens });
const advised = {
  raw: JSON.stringify({
    model: "small-1",
    content: [{ type: "text", text: "yes" }],
    stop_reason: "end_turn",
    usage: {
      ...tokens(300, 30),
      iterations: [
        { type: "compaction", ...tokens(50_000, 1000) },
        { type: "message", model: "small-1", ...tokens(100, 10) },
        { type: "advisor_message", model: "large-1", ...tokens(20_000, 2000) },
        { type: "message", model: null, ...tokens(200, 20) },
      ],
    },
  }),
};
const pair = {
  small: { api: "anthropic", price: { input: 1, output: 5 } },
  large: { api: "anthropic", price: { input: 10, output: 50 } },
};
const hello = { model: "small-1", max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };
const advisor = { ...hello, tools: [{ type: "advisor_20260301", name: "advisor", model: "large-1" }] };

longTest("a compaction and an advisor are counted, each at its own model's price", async () => {
  const model = { default: "small", advisor: "large" };
  const { draft, files } = await agent(advised, call("/v1/messages", advisor), { models: pair, model });
  const { folder, findings } = await finished(draft, files);
  // 50,300 in and 1,030 out at $1 and $5, and 20,000 in and 2,000 out at $10 and $50.
  expect(events(folder, "spent")[0]).toMatchObject({ tokens: 73_330, dollars: 0.35545 });
  expect(findings.prices.map(({ model }) => model)).toEqual(["small-1", "large-1"]);
});

longTest.each([
  ["asks for", advisor, false],
  ["is given", hello, true],
])("a subject that %s a model which the protocol does not name is never scored", async (_, body, isPaid) => {
  const { draft, files, requests } = await agent(advised, call("/v1/messages", body), { models: pair });
  const folder = await registered(draft, files);
  await lab(folder, ["run", "s"]);
  expect(events(folder, "paused")).toMatchObject([{ message: expect.stringContaining("large-1") }]);
  expect([events(folder, "trial-ran"), requests.length > 0]).toEqual([[], isPaid]);
  expect(events(folder, "spent")[0]?.dollars).toBe(isPaid ? 0.35545 : undefined);
});

longTest("an agent can count and compact its conversation in mid-run, and the compaction is charged", async () => {
  const body = { model: "small-1", input: "Hi" };
  const [ask, count, compact] = ["", "/input_tokens", "/compact"].map((end) => call(`/v1/responses${end}`, body));
  const models = { small: { parameters: { max_tokens: 50 } } };
  const { draft, files, requests } = await agent("yes", `set -e; ${ask}; [ $V = old ] || { ${count}; ${compact}; }`, {
    models,
  });
  const { findings } = await finished(draft, files);
  expect(byArm(findings.stages[0].arms)).toMatchObject({
    baseline: { tokens: 8 * 15 },
    new: { tokens: 8 * 30, stops: [{ stop: "completed", count: 8 }] },
  });
  expect(requests.find(({ path }) => path.endsWith("compact")).body).toEqual(body);
});

longTest(
  "a response that fails in a stream reaches the agent unchanged, and an overflow is the agent's own",
  async () => {
    const error = { code: "context_length_exceeded", message: "Your input exceeds the context window of this model." };
    const failed = streamOf(
      { type: "response.created", response: { status: "in_progress" } },
      { type: "response.failed", response: { status: "failed", error } },
    );
    const { draft, files, requests } = await agent(failed, call("/v1/responses", { model: "small-1", stream: true }));
    const { folder } = await finished(draft, files);
    const { trials } = await json(folder, ["trials", "s"]);
    expect(new Set(trials.map(({ output }) => output))).toEqual(new Set([failed.raw]));
    expect(requests).toHaveLength(16);
  },
);

longTest("two streamed tool calls that both have index 0 are two calls", async () => {
  const piece = (id, name, input) => ({
    choices: [{ index: 0, delta: { tool_calls: [{ index: 0, id, function: { name, arguments: input } }] } }],
  });
  const end = { choices: [{ index: 0, delta: {}, finish_reason: "tool_calls" }] };
  const both = streamOf(
    piece("a", "read", '{"path":"x"}'),
    piece("b", "erase", '{"path":'),
    piece(undefined, undefined, '"y"}'),
    end,
    "[DONE]",
  );
  const outcomes = { erased: { when: { tool: { name: "erase", input: { json: "path", equals: "y" } } } } };
  const { draft, files } = await agent(both, call("/v1/chat/completions", { ...hello, stream: true }), { outcomes });
  const { folder } = await finished(draft, files);
  expect((await json(folder, ["trials", "s"])).trials.map(({ outcomes }) => outcomes.erased)).toEqual(
    Array(16).fill(1),
  );
});

longTest("an agent streams from Gemini through the gateway, and outcomes read what it sent and called", async () => {
  const body = '{\\"contents\\":[{\\"role\\":\\"user\\",\\"parts\\":[{\\"text\\":\\"$V way\\"}]}]}';
  const run = `curl -sSf "$GOOGLE_GEMINI_BASE_URL/v1beta/models/$LAB_MODEL:streamGenerateContent?alt=sse&key=$GEMINI_API_KEY" -d "${body}"`;
  const script = ({ prompt }) => ({ text: "Fine.", tools: prompt === "new way" ? [{ name: "save", input: {} }] : [] });
  const outcomes = { saved: { when: { tool: "save", request: { contains: "new way" } } } };
  const { draft, files, requests } = await agent(script, run, { models: { small: { api: "gemini" } }, outcomes });
  const { comparisons } = await finished(draft, files);
  expect(comparisons).toMatchObject([{ gained: 8, verdict: "helps" }]);
  expect(requests[0].path).toBe("/v1/models/small-1:streamGenerateContent?alt=sse");
});
