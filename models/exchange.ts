import { type Agent, type IncomingMessage, request as plain } from "node:http";
import { request as secure } from "node:https";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { causeOf } from "../common/errors.ts";
import { type Json, objectOf, parseJson } from "../input/json.ts";
import { type ApiAnswer, emptyAnswer, type WireFormat } from "./apis/answer.ts";
import type { Trouble } from "./blame.ts";

const silentSeconds = 600;
const largestAnswer = 2 ** 27;
const keepAlives: unknown[] = ["ping", "keepalive", "keep-alive"];

interface Outgoing {
  url: URL;
  agent?: Agent;
  headers: Record<string, string>;
  body: string;
  format: WireFormat;
  signal?: AbortSignal;
  /** Takes each event of a stream as it comes, in its wire form, but not one that reports an error. */
  event?(wire: string, data: Json): void;
}

export interface Exchange {
  answer: ApiAnswer;
  /** The answer's text, unless it was a stream. */
  body?: string;
  trouble?: Trouble;
  /** The event with which the provider reported an error in a stream. */
  errorEvent?: string;
  abandoned: boolean;
  /** The provider took the request, so it may charge for it. */
  accepted: boolean;
  /** The longest time without a word from the provider, and that time at the end, in seconds. A keep-alive is no word. */
  silence: { longest: number; last: number };
}

/** One HTTP request and the reading of its answer. It does not reject: whatever happened is in the result. */
export function exchange({ url, agent, headers, body, format, signal, event }: Outgoing): Promise<Exchange> {
  return new Promise((resolve) => {
    const answer = emptyAnswer();
    const silence = { longest: 0, last: 0 };
    let heardAt = performance.now();
    let sent = false;
    let status: number | undefined;
    let settled = false;

    const hear = (): void => {
      silence.last = (performance.now() - heardAt) / 1000;
      silence.longest = Math.max(silence.longest, silence.last);
      heardAt = performance.now();
      timer.refresh();
    };
    const settle = (result: Partial<Exchange>): void => {
      if (settled) return;
      settled = true;
      hear();
      clearTimeout(timer);
      signal?.removeEventListener("abort", abandon);
      const accepted = status === undefined ? sent : status === 200;
      resolve({ answer, accepted, silence, abandoned: false, ...result });
    };
    const cut = (result: Partial<Exchange>): void => {
      if (settled) return;
      settle(result);
      request.destroy();
    };
    // A client may leave once it has the stop reason, before the stream's last event.
    const abandon = (): void => cut({ abandoned: answer.stop === undefined });
    const lose = (error: unknown): void => cut({ trouble: { text: `The connection failed: ${causeOf(error)}.` } });
    const timer = setTimeout(() => lose(`nothing came for ${silentSeconds} seconds`), silentSeconds * 1000);
    const gaveUp = (): Trouble => ({
      status: 200,
      text: `The server gave up, with the stop reason "${answer.providerStop}".`,
    });

    const readStream = (response: IncomingMessage): void => {
      const parser = createParser({
        onEvent(message) {
          if (settled) return;
          const data = objectOf(parseJson(message.data));
          if (!keepAlives.includes(message.event ?? data.type)) hear();
          format.event?.(data, answer);
          if (message.event === "error" || reportsError(data)) {
            return cut({ trouble: { status: 200, text: message.data }, errorEvent: wireOf(message) });
          }
          if (answer.stop === "failed") return cut({ trouble: gaveUp() });
          if (message.data === "[DONE]") format.done?.(answer);
          if (message.data !== "[DONE]" || answer.state === "closed") event?.(wireOf(message), data);
          if (answer.state !== "closed") return;
          settle({});
          // The connection is kept for the next call, unless the server leaves the stream open.
          setTimeout(() => response.complete || request.destroy(), 1000).unref();
        },
      });
      response.on("data", (text: string) => parser.feed(text));
      response.on("end", () => {
        parser.feed("\n\n");
        const trouble = { status: 200, text: "The stream ended before the answer did." };
        settle(answer.state === "partial" ? { trouble } : {});
      });
    };

    const readBody = (response: IncomingMessage): void => {
      let text = "";
      response.on("data", (more: string) => {
        if (!settled && more.trim()) hear();
        text += more;
      });
      response.on("end", () => {
        const data = objectOf(parseJson(text));
        if (status === 200) format.body(data, answer);
        if (answer.stop === "failed" && !reportsError(data)) return settle({ trouble: gaveUp() });
        const isAnswer = answer.state === "closed" && !reportsError(data);
        settle(isAnswer ? { body: text } : { trouble: { status, headers: response.headers, text } });
      });
    };

    const options = { method: "POST", headers, agent };
    const request = (url.protocol === "https:" ? secure : plain)(url, options, (response) => {
      status = response.statusCode;
      let size = 0;
      response.setEncoding("utf8").on("error", lose);
      response.on("data", (text: string) => {
        if (settled) return;
        size += text.length;
        if (size > largestAnswer) lose("the answer has no end");
      });
      if (status === 200 && response.headers["content-type"]?.includes("text/event-stream")) readStream(response);
      else readBody(response);
    });
    request.on("error", lose);
    request.on("finish", () => {
      sent = true;
    });
    signal?.addEventListener("abort", abandon);
    if (signal?.aborted) abandon();
    else request.end(body);
  });
}

function reportsError(data: Json): boolean {
  return Boolean(data.error) || data.type === "error" || data.type === "response.failed";
}

function wireOf({ event, data }: EventSourceMessage): string {
  return `${event ? `event: ${event}\n` : ""}data: ${data.replaceAll("\n", "\ndata: ")}\n\n`;
}
