import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** What the server does with one request. A string is short for `{ text }`. */
export interface Scripted {
  text?: string;
  tools?: { name: string; input: unknown }[];
  /** The API's own word, or `truncated` for any API's. */
  stop?: string;
  /** Default: the model that was asked for. */
  model?: string;
  /** Default: 10 in and 5 out. `input` leaves out the cached tokens. Null sends no usage. */
  usage?: { input?: number; output?: number; cacheRead?: number; cacheWrite?: number } | null;
  /** Answers with this status and `error` as the message. */
  status?: number;
  error?: string;
  headers?: Record<string, string>;
  /** Sent as the whole body, in place of an answer. */
  raw?: string;
  /**
   * `drop` closes the connection and `hang` says nothing, both before answering. The others come half-way through an
   * answer: `cut` closes the connection, `end` ends it cleanly, `error` reports one, `stall` says no more.
   */
  fail?: "drop" | "hang" | "cut" | "end" | "error" | "stall";
}

export interface Seen {
  path: string;
  headers: Record<string, string>;
  // biome-ignore lint/suspicious/noExplicitAny: tests read whatever was sent
  body: any;
  /** The text of the last user message. */
  prompt: string;
}

type Step = Scripted | string;
/** A list is played in order, and its last step is repeated. A function may wait before it answers. */
export type Script = Step | Step[] | ((request: Seen, index: number) => Step | Promise<Step>);

/** A server for every API on loopback, closed when the test ends. `url` is the `url` of `lab.yaml`. */
export async function modelServer(script: Script = "ok") {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  return server;
}

export async function startModelServer(script: Script) {
  const requests: Seen[] = [];
  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    const seen = { path: request.url, headers: request.headers, body, prompt: promptOf(body) } as Seen;
    const index = requests.push(seen) - 1;
    const steps = [script].flat();
    const step = typeof script === "function" ? await script(seen, index) : steps[Math.min(index, steps.length - 1)];
    answer(seen, index, typeof step === "string" ? { text: step } : step, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests, close };
}

function promptOf(body) {
  const last = [body.messages ?? body.contents ?? body.input].flat().findLast((each) => each?.role === "user");
  const content = last?.content ?? last?.parts ?? body.input ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
}

function answer({ path, body }, index, step, response) {
  const send = (status, value) => {
    const text = step.raw ?? JSON.stringify(value);
    response.writeHead(status, { "content-type": "application/json", ...step.headers });
    finish(step.fail ? text.slice(0, text.length / 2) : text);
  };
  const finish = (text) => {
    if (step.fail === "cut") response.write(text, () => response.destroy());
    else if (step.fail === "stall") response.write(text);
    else response.end(text);
  };
  const error = { type: "error", error: { type: "api_error", message: step.error ?? "Scripted failure" } };
  // Azure's paths start with a deployment, and Gemini's name the model.
  const [, named, method] = /\/models\/(.*)(:\w+)/.exec(path) ?? [];
  const api = apis[method ?? path.split("?")[0].replace(/^\/openai(\/deployments\/[^/]+|\/v1)?/, "/v1")];
  if (step.fail === "hang") return;
  if (step.fail === "drop") return response.destroy();
  if (step.status || !api) return send(step.status ?? 404, error);

  const usage = step.usage === null ? null : { input: 10, output: 5, cacheRead: 0, cacheWrite: 0, ...step.usage };
  const tools = (step.tools ?? []).map((tool, place) => ({ ...tool, id: `call_${index}_${place}` }));
  const { whole, events } = api(
    { text: "", model: named ?? body.model, ...step, usage, tools, id: `answer_${index}` },
    body,
  );
  if (!(body.stream || method === ":streamGenerateContent") || step.raw !== undefined) {
    if (step.fail === "error") return response.end(JSON.stringify(error));
    return send(200, whole);
  }
  const sent = step.fail ? [...events.slice(0, 3), ...(step.fail === "error" ? [error] : [])] : events;
  const wire = (event) =>
    `${event.type ? `event: ${event.type}\n` : ""}data: ${event === "[DONE]" ? event : JSON.stringify(event)}\n\n`;
  response.writeHead(200, { "content-type": "text/event-stream", ...step.headers });
  for (const event of sent.slice(0, -1)) response.write(wire(event));
  finish(wire(sent.at(-1)));
}

const halves = (text) => {
  const characters = [...text];
  const middle = Math.ceil(characters.length / 2);
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")];
};

function messages({ id, model, text, tools, stop, usage }) {
  const stop_reason = stop === "truncated" ? "max_tokens" : (stop ?? (tools.length > 0 ? "tool_use" : "end_turn"));
  const content = [
    ...(text || tools.length === 0 ? [{ type: "text", text }] : []),
    ...tools.map((tool) => ({ type: "tool_use", ...tool })),
  ];
  const counts = usage && {
    input_tokens: usage.input,
    output_tokens: usage.output,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const whole = { id, type: "message", role: "assistant", model, content, stop_reason, usage: counts };
  const start = { ...whole, content: [], stop_reason: null, usage: counts && { ...counts, output_tokens: 1 } };
  const blocks = content.flatMap((block, index) => {
    const isText = block.type === "text";
    const deltas = isText
      ? halves(block.text).map((text) => ({ type: "text_delta", text }))
      : halves(JSON.stringify(block.input)).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    return [
      { type: "content_block_start", index, content_block: { ...block, ...(isText ? { text: "" } : { input: {} }) } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  });
  const end = { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: usage?.output } };
  return { whole, events: [{ type: "message_start", message: start }, ...blocks, end, { type: "message_stop" }] };
}

function chat({ id, model, text, tools, stop, usage }, body) {
  const finish_reason = stop === "truncated" ? "length" : (stop ?? (tools.length > 0 ? "tool_calls" : "stop"));
  const calls = tools.map(({ id, name, input }) => ({
    id,
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const counts = usage && {
    prompt_tokens: usage.input + usage.cacheRead,
    completion_tokens: usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
  };
  const message = { role: "assistant", content: text, ...(calls.length > 0 && { tool_calls: calls }) };
  const head = { id, model, created: 0, object: "chat.completion.chunk" };
  const chunk = (delta, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  const events = [
    chunk({ role: "assistant" }),
    ...halves(text).map((content) => chunk({ content })),
    ...calls.flatMap((call, index) => {
      const [first, second] = halves(call.function.arguments);
      return [
        chunk({ tool_calls: [{ ...call, index, function: { ...call.function, arguments: first } }] }),
        chunk({ tool_calls: [{ index, function: { arguments: second } }] }),
      ];
    }),
    chunk({}, finish_reason),
    ...(counts && body.stream_options?.include_usage ? [{ ...head, choices: [], usage: counts }] : []),
    "[DONE]",
  ];
  const choices = [{ index: 0, message, finish_reason }];
  return { whole: { ...head, object: "chat.completion", choices, usage: counts }, events };
}

function responses({ id, model, text, tools, stop, usage, fail }) {
  const status = stop === "truncated" ? "incomplete" : "completed";
  const output = [
    { type: "message", id, role: "assistant", content: [{ type: "output_text", text, annotations: [] }] },
    ...tools.map(({ id, name, input }) => ({
      type: "function_call",
      id: `item_${id}`,
      status: "completed",
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    })),
  ];
  const whole = {
    id,
    object: "response",
    created_at: 0,
    model,
    status,
    output,
    error: null,
    incomplete_details: status === "incomplete" ? { reason: "max_output_tokens" } : null,
    usage: usage && {
      input_tokens: usage.input + usage.cacheRead,
      output_tokens: usage.output,
      total_tokens: usage.input + usage.cacheRead + usage.output,
      input_tokens_details: { cached_tokens: usage.cacheRead },
    },
  };
  const events = [
    { type: "response.created", response: { ...whole, status: "in_progress", output: [], usage: null } },
    // Clients need these, but an answer that fails half-way must get as far as its text.
    ...(fail ? [] : output.map((item, output_index) => ({ type: "response.output_item.added", item, output_index }))),
    ...halves(text).map((delta) => ({ type: "response.output_text.delta", item_id: id, output_index: 0, delta })),
    ...output.map((item, output_index) => ({ type: "response.output_item.done", item, output_index })),
    { type: `response.${status}`, response: whole },
  ];
  return { whole, events };
}

function gemini({ model, text, tools, stop, usage }) {
  const finishReason = stop === "truncated" ? "MAX_TOKENS" : (stop ?? "STOP");
  const calls = tools.map(({ name, input }) => ({ functionCall: { name, args: input } }));
  const chunk = (parts, isLast) => ({
    modelVersion: model,
    candidates: [{ index: 0, content: { role: "model", parts }, ...(isLast && { finishReason }) }],
    usageMetadata: usage && {
      promptTokenCount: usage.input + usage.cacheRead,
      cachedContentTokenCount: usage.cacheRead,
      ...(isLast && { candidatesTokenCount: usage.output }),
    },
  });
  const events = [...["", ...halves(text)].map((text) => chunk([{ text }])), chunk(calls, true)];
  return { whole: chunk([{ text }, ...calls], true), events };
}

/** Each vector is the text's length, then 1. */
function embeddings({ model, usage }, body) {
  const data = [body.input].flat().map((text, index) => {
    const vector = [text.length, 1];
    const packed = Buffer.from(new Float32Array(vector).buffer).toString("base64");
    return { object: "embedding", index, embedding: body.encoding_format === "base64" ? packed : vector };
  });
  return { whole: { object: "list", model, data, usage: usage && { prompt_tokens: usage.input } } };
}

const apis = {
  "/v1/messages": messages,
  "/v1/messages/count_tokens": ({ usage }) => ({ whole: { input_tokens: usage.input } }),
  "/v1/chat/completions": chat,
  "/v1/responses": responses,
  "/v1/responses/compact": (step) => {
    const output = [{ type: "compaction", encrypted_content: "short" }];
    return { whole: { id: step.id, object: "response.compaction", output, usage: responses(step).whole.usage } };
  },
  "/v1/responses/input_tokens": ({ usage }) => ({ whole: { input_tokens: usage.input } }),
  "/v1/embeddings": embeddings,
  ":generateContent": gemini,
  ":streamGenerateContent": gemini,
  ":countTokens": ({ usage }) => ({ whole: { totalTokens: usage.input } }),
  ":batchEmbedContents": (_, { requests }) => ({ whole: { embeddings: requests.map(() => ({ values: [3, 1] })) } }),
};
