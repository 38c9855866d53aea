import { once } from "node:events";
import { createServer } from "node:net";
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { onTestFinished, vi } from "vitest";
import { freezeModel } from "../../models/frozen.ts";
import { Models } from "../../models/models.ts";
import { openSession } from "../../trials/gateway/session.ts";
import { modelServer, type Script } from "../model-server.ts";

export const realKey = "real-key-0123456789abcdef";
export const apis = ["anthropic", "openai"] as const;
export const hello = { max_tokens: 50, messages: [{ role: "user" as const, content: "hello" }] };
/** A failure that is retried without a pause. */
export const busy = (status = 529) => ({ status, headers: { "retry-after": "0" } });

/** A scripted provider, and a `Models` that knows it by the alias `main` and by those in `others`. */
export async function provider(script: Script, { api = "openai", others = {}, refusal, ...model } = {}) {
  const server = await modelServer(script);
  vi.stubEnv("LAB_TEST_KEY", realKey);
  onTestFinished(() => vi.unstubAllEnvs());
  const main = {
    api,
    url: server.url,
    name: "m1",
    key_env: "LAB_TEST_KEY",
    price: { input: "3", output: "15" },
    ...model,
  };
  const more = Object.entries(others).map(([alias, changes]) => [alias, { ...main, ...changes }]);
  const settings = { models: { main, ...Object.fromEntries(more) }, budget: {} };
  const charges = [];
  const models = new Models(settings, { refusal: () => refusal?.(charges), charge: (spend) => charges.push(spend) });
  const open = ({ limits = {}, roles = { default: "main" }, seed = 7 } = {}) => {
    const frozen = Object.entries(roles).map(([role, alias]) => [role, freezeModel(settings, alias)]);
    const session = openSession(models, { roles: Object.fromEntries(frozen), limits, seed });
    onTestFinished(() => session.close().catch(() => {}));
    return session;
  };
  return { requests: server.requests, server, settings, models, charges, open, model: freezeModel(settings, "main") };
}

/** Serves a session on loopback, as a sandbox does, with the official clients set up from its variables. */
export async function connect(session, maxRetries = 0) {
  const listener = createServer({ noDelay: true }, session.accept).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close());
  const env = session.env(`http://127.0.0.1:${listener.address().port}`);
  const anthropic = new Anthropic({ baseURL: env.ANTHROPIC_BASE_URL, apiKey: env.ANTHROPIC_API_KEY, maxRetries });
  const openai = new OpenAI({ baseURL: env.OPENAI_BASE_URL, apiKey: env.OPENAI_API_KEY, maxRetries });
  /** One call's text. */
  const say = async (api, { stream = false, ...changes } = {}, options = {}) => {
    const body = { ...hello, model: env.LAB_MODEL, ...changes };
    if (api === "anthropic") {
      const { messages } = anthropic;
      const message = stream ? messages.stream(body, options).finalMessage() : messages.create(body, options);
      return (await message).content[0].text;
    }
    const { completions } = openai.chat;
    const done = stream ? completions.stream(body, options).finalChatCompletion() : completions.create(body, options);
    return (await done).choices[0].message.content;
  };
  return { env, anthropic, openai, say };
}

export async function gateway(script: Script, { limits, roles, maxRetries, ...model } = {}) {
  const made = await provider(script, model);
  const session = made.open({ limits, roles });
  return { ...made, session, ...(await connect(session, maxRetries)) };
}
