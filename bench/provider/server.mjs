import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const callSeconds = 1.5;

/** `start` gives what says if a request is accepted. `least` is the fewest seconds in which any client could be done. */
export const limits = {
  slots: {
    title: "64 calls at a time",
    start: () => (flying) => flying < 64,
    least: (calls) => (Math.max(calls, 64) * callSeconds) / 64,
  },
  bucket: {
    title: "1,000 a minute, refilled evenly",
    start() {
      let [tokens, at] = [1000, 0];
      return (_, now) => {
        tokens = Math.min(1000, tokens + ((now - at) * 1000) / 60);
        at = now;
        return tokens >= 1 && tokens-- > 0;
      };
    },
    least: (calls) => (Math.max(0, calls - 1000) * 60) / 1000 + callSeconds,
  },
  window: {
    title: "900 in each minute",
    start() {
      const used = [];
      return (_, now) => {
        const minute = Math.floor(now / 60);
        used[minute] = (used[minute] ?? 0) + 1;
        return used[minute] <= 900;
      };
    },
    least: (calls) => 60 * (Math.ceil(calls / 900) - 1) + callSeconds,
  },
};

/** A chat API on loopback. Its 429s have no `retry-after`, and its minutes count from the first request. */
export async function startProvider(limit) {
  const accepts = limit.start();
  const seen = { answered: 0, refused: 0, most: 0, busy: 0 };
  let [flying, first] = [0, undefined];
  const server = createServer(async (request, response) => {
    const { model } = await json(request).catch(() => ({}));
    const reply = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    first ??= performance.now();
    if (!accepts(flying, (performance.now() - first) / 1000)) {
      seen.refused++;
      return reply(429, { error: { message: "Rate limit reached.", type: "requests", code: "rate_limit_exceeded" } });
    }
    seen.most = Math.max(seen.most, ++flying);
    await sleep(callSeconds * 1000);
    flying--;
    seen.answered++;
    seen.busy = (performance.now() - first) / 1000;
    const choices = [{ index: 0, message: { role: "assistant", content: "ok" }, finish_reason: "stop" }];
    const usage = { prompt_tokens: 10, completion_tokens: 1, total_tokens: 11 };
    reply(200, { id: "answer", object: "chat.completion", created: 0, model, choices, usage });
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, seen, server };
}
