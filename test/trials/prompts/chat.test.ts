import { expect, test } from "vitest";
import { parseConversation } from "../../../protocols/chat.ts";
import { caseIdentity } from "../../../protocols/identity.ts";
import { longTest } from "../../lab.ts";
import { prompts, settings } from "../../models/studies.ts";
import { frozen, problemOf } from "../../protocols/drafts.ts";
import { json, labWith } from "../../study.ts";
import { isNew, jsonLines, ran, six, study, unused } from "./studies.ts";

const picture = Buffer.from("a picture");
const url = `data:image/png;base64,${picture.toString("base64")}`;
const call = { id: "c1", type: "function", function: { name: "look", arguments: '{"at":1}' } };
const tool = { type: "function", function: { name: "look", parameters: { type: "object" } } };
const user = (content) => ({ role: "user", content });
const image = (address) => ({ type: "image_url", image_url: { url: address } });
const history = (n, address) => [
  { role: "system", content: "One word." },
  user("Look."),
  { role: "assistant", content: null, tool_calls: [call] },
  { role: "tool", tool_call_id: "c1", content: "A wall." },
  user([{ type: "text", text: `Colour ${n}?` }, image(address)]),
];

longTest("messages with an image and tool calls are sent as messages, and a judge sees the image", async () => {
  const files = {
    "cases.jsonl": six((n) => ({ messages: history(n, "wall.png"), tools: [tool], expected: "red" })),
    "wall.png": picture,
  };
  const draft = study({
    input: '{"messages": {{messages}}, "tools": {{tools}}}',
    baseline: { prompt: "{{input}}\nBe brief." },
    when: { judge: { rubric: "Is it right?", model: "large" } },
  });
  const script = (request) => {
    if (request.body.model === "small-1") return isNew(request) ? "red" : "blue";
    return JSON.stringify({ reason: "So.", verdict: JSON.parse(request.prompt).output === "red" ? "yes" : "no" });
  };
  const { folder, requests, findings } = await ran(draft, files, script, { small: {}, large: {} });
  const sent = history(1, url);
  sent[4].content.push({ type: "text", text: "\nBe brief." });
  expect(requests.map(({ body }) => [body.messages, body.tools])).toContainEqual([
    [{ role: "system", content: "new" }, ...sent],
    [tool],
  ]);
  const judged = requests.find(({ body }) => body.model === "large-1");
  expect(judged.body.messages.at(-1).content[1]).toEqual(image(url));
  expect(judged.prompt).not.toContain("base64");
  expect(findings.verdict).toBe("helps");
  const { trials } = await json(folder, ["trials", "s"]);
  expect(trials[0].input).toMatch(
    /assistant: \[calls look with \{"at":1\}\]\n\ntool: A wall.\n\nuser: Colour \d\?\n\[image 1\]$/,
  );
});

longTest("the same cases reach Anthropic's API in its own shape", async () => {
  const files = { "cases.jsonl": six((n) => ({ input: history(n, url), expected: "red" })) };
  const { requests } = await ran(study(), files, "red", { small: { api: "anthropic" } });
  const { system, messages } = requests[0].body;
  expect(JSON.stringify(system)).toMatch(/(old|new).*One word/);
  expect(messages.map(({ role, content }) => [role, content.map(({ type }) => type)])).toEqual([
    ["user", ["text"]],
    ["assistant", ["tool_use"]],
    ["user", ["tool_result", "text", "image"]],
  ]);
});

test("Anthropic's and Inspect AI's spellings of a conversation are read as OpenAI's", () => {
  const question = { type: "text", text: "Colour 1?" };
  const anthropic = {
    system: "One word.",
    tools: [{ name: "look", input_schema: { type: "object" } }],
    messages: [
      user("Look."),
      { role: "assistant", content: [{ type: "tool_use", id: "c1", name: "look", input: { at: 1 } }] },
      user([
        { type: "tool_result", tool_use_id: "c1", content: "A wall." },
        question,
        { type: "image", source: { type: "base64", media_type: "image/png", data: picture.toString("base64") } },
      ]),
    ],
  };
  expect(parseConversation(JSON.stringify(anthropic))).toEqual({ messages: history(1, url), tools: [tool] });
  const inspect = history(1, url)
    .with(2, { role: "assistant", content: "", tool_calls: [{ id: "c1", function: "look", arguments: { at: 1 } }] })
    .with(4, user([question, { type: "image", image: url }]));
  expect(parseConversation(JSON.stringify(inspect))).toEqual({ messages: history(1, url) });
});

const withInput = (input, keys, files) =>
  frozen(study(keys), { "cases.jsonl": `\n${jsonLines([{ input, expected: "x" }])}`, ...unused, ...files });

test.each([
  [[user("Q"), { role: "assistant", content: "The answer" }], /shown an answer/],
  [[user("Q"), { role: "narrator", content: "x" }], /message 2 has the role "narrator"/],
  [[user([{ type: "input_audio" }])], /"input_audio"/],
  [[user(null)], /no text in `content`/],
  [[user([image("gone.png")])], /"gone.png" is not/],
  [[user([image("cases.jsonl")])], /"cases.jsonl" is not/],
  [[user("Q"), { role: "tool", tool_call_id: "c9", content: "x" }], /answers no tool call/],
  [[user("Q"), { role: "assistant", tool_calls: [call] }, user("And?")], /not followed by its result/],
  [[{ role: "system", content: "x" }], /none is the user's/],
])("messages that can't be sent are refused with their line (%#)", async (input, said) => {
  const problem = await problemOf(withInput(input));
  expect(problem).toMatchObject({ code: "bad-messages", at: { line: 2 }, message: expect.stringMatching(said) });
});

test("a column of messages is never sent as JSON by accident, and other JSON stays text", async () => {
  const files = { "cases.jsonl": jsonLines([{ messages: [user("Q")], expected: "x" }]), ...unused };
  const problem = await problemOf(frozen(study({ baseline: { prompt: "{{messages}}" } }), files));
  expect(problem.hint).toContain('input: "{{messages}}"');
  const { protocol } = await withInput([{ role: "user", name: "Ann" }]);
  expect(protocol.stages[0].cases[0]).not.toHaveProperty("chat");
});

test("a local image counts by its bytes, in the hash and in the case's identity", async () => {
  const frozenWith = async (name, bytes) => {
    const { hash, protocol } = await withInput([user([image(name)])], {}, { [name]: bytes });
    return [hash, caseIdentity(protocol, protocol.stages[0].cases[0])];
  };
  const [first, renamed, other] = [
    await frozenWith("a.png", "1"),
    await frozenWith("b.png", "1"),
    await frozenWith("a.png", "2"),
  ];
  expect(renamed).toEqual(first);
  expect(other.filter((each) => first.includes(each))).toEqual([]);
});

longTest.each([
  [
    {
      messages: [
        { role: "user", content: "2+2?" },
        { role: "assistant", content: "4" },
      ],
      parallel_tool_calls: false,
    },
    "parallel_tool_calls",
  ],
  [[{ role: "human", content: "2+2?" }], '"human"'],
])("messages that lab can't send as they are meant are never sent as text: %j", async (input, cause) => {
  const files = { "lab.yaml": settings("http://127.0.0.1:9/v1"), "c.jsonl": JSON.stringify({ input }) };
  const { error } = await json(labWith(prompts({ stages: [{ cases: "c.jsonl" }] }), files), ["check", "study.yaml"], 2);
  expect(error).toMatchObject({ code: "bad-messages", message: expect.stringContaining(cause) });
});
