import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { unescape as unescapePath } from "node:querystring";
import { isObject, objectOf, parseJson } from "../../input/json.ts";
import { apis, versionOf } from "../../models/apis/table.ts";
import type { Attempt, ModelRequest } from "../../models/attempt.ts";
import type { GatewayRole } from "./roles.ts";

interface Gateway {
  key: string;
  roles: readonly GatewayRole[];
  /** Gives the last attempt, or else why the lab would not send the request. */
  send(request: ModelRequest, leaving: AbortController): Promise<Attempt | string>;
  unnamed(model: string): void;
  /** Takes the gateway's own refusal of a request for a model, which says what to change. */
  refused(refusal: string): void;
  /** Takes an error that is the lab's own. */
  broke(error: unknown): void;
}

const largestRequest = 32 * 2 ** 20;
/** JSON that is nested without bound can be parsed, but overflows the stack when it is written again. */
const deepestRequest = 200;
const forwardedHeaders = ["anthropic-version", "anthropic-beta", "openai-beta", "user-agent", "x-app"];
const routes = new Map(
  Object.entries(apis).flatMap(([name, api]) =>
    Object.entries(api.endpoints).map(
      ([endpoint, { path }]) => [versionOf(api) + path, { api: name, endpoint }] as const,
    ),
  ),
);
/** Where other APIs, or these under a wrong base URL, ask for a model. */
const modelPath = /(completions|messages|responses|embed(dings)?|chat|generate(content)?)\/?$/i;

/** Speaks both APIs to one trial. It listens nowhere: it is handed its connections. */
export function gatewayServer(gateway: Gateway): Server {
  // With no time-out, the server never closes a connection just as the subject reuses it.
  return createServer({ keepAliveTimeout: 0 }, (request, response) => {
    serve(gateway, request, response).catch((error: unknown) => {
      gateway.broke(error);
      response.destroy();
    });
  });
}

async function serve(gateway: Gateway, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { headers, method } = request;
  const leaving = new AbortController();
  response.on("close", () => response.writableEnded || leaving.abort());
  const [path = "", query] = (request.url ?? "").split("?");
  const text = await read(request);
  if (!request.complete) return void response.destroy();
  const body = parseJson(text ?? "");
  const route = method === "POST" ? routes.get(path) : undefined;
  const isListing = method === "GET" && /^\/v1\/models(\/|$)/.test(path);
  // Agents also probe other paths and send telemetry, and do without an answer.
  const isForModel =
    isListing || (method === "POST" && (routes.has(path) || modelPath.test(path) || "model" in objectOf(body)));
  const turnAway: Refuse = (status, message) => {
    if (isForModel) gateway.refused(`${method} ${path.slice(0, 200)} with HTTP ${status}: ${message}`);
    refuse(response, status, message);
  };

  if (headers["x-api-key"] !== gateway.key && headers.authorization !== `Bearer ${gateway.key}`) {
    return turnAway(401, "Use the key in ANTHROPIC_API_KEY or OPENAI_API_KEY.");
  }
  if (isListing) return listModels(gateway.roles, path, response, turnAway);
  if (!route)
    return turnAway(404, `Use a path that the lab's gateway forwards: POST ${[...routes.keys()].join(", ")}.`);
  if (text === undefined) return turnAway(413, "Keep the request under 32 MB.");
  if (!isObject(body) || typeof body.model !== "string" || isDeeper(body, deepestRequest)) {
    return turnAway(400, 'Send a JSON object with a "model", such as the name in LAB_MODEL.');
  }
  if (body.background === true) return turnAway(400, `Leave out "background": the lab can't account for such a call.`);
  const { api, endpoint } = route;
  const named = gateway.roles.find(({ name }) => name === body.model);
  if (named?.model.api !== api) {
    const model = `${body.model.slice(0, 200)}${named ? ` through the ${api} API` : ""}`;
    gateway.unnamed(model);
    const names = gateway.roles.map((role) => `${role.name} (${role.model.api})`).join(", ");
    return refuse(response, 403, `The protocol does not name ${model}. It names ${names}.`);
  }

  // Events that arrive together leave in one write.
  let events = "";
  const flush = (): void => {
    if (events) response.write(events);
    events = "";
  };
  const result = await gateway.send(
    {
      role: named.role,
      model: named.model,
      endpoint,
      body,
      headers: Object.fromEntries(
        forwardedHeaders.flatMap((name) => (headers[name] ? [[name, `${headers[name]}`]] : [])),
      ),
      query: query === "beta=true" ? `?${query}` : undefined,
      stream(event) {
        if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
        if (!events) process.nextTick(flush);
        events += event;
      },
    },
    leaving,
  );
  flush();
  if (typeof result === "string") refuse(response, 403, result);
  else relay(response, result);
}

/** Undefined if the request is too large, or was broken off. */
function read(request: IncomingMessage): Promise<string | undefined> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= largestRequest) chunks.push(chunk);
    });
    request.on("end", () => resolve(size <= largestRequest ? Buffer.concat(chunks).toString() : undefined));
    request.on("error", () => resolve(undefined));
  });
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeper(inner, levels - 1));
}

function relay(response: ServerResponse, { call, body, retryAfter }: Attempt): void {
  const { failure } = call;
  if (!failure) {
    if (response.headersSent) response.end();
    else reply(response, 200, body ?? "");
    return;
  }
  // The provider's own error is passed on where there is one, since clients act on its wording.
  const given = objectOf(parseJson(body ?? ""));
  const error = given.error ? JSON.stringify(given) : errorBody("api_error", failure.message);
  if (response.headersSent) {
    response.end(`event: error\ndata: ${error}\n\n`);
    return;
  }
  if (retryAfter !== undefined) response.setHeader("retry-after", Math.ceil(retryAfter));
  const status = failure.status ?? 0;
  reply(response, status >= 400 && status < 600 ? status : failure.kind === "rejected" ? 400 : 502, error);
}

/** The gateway answers this itself, in a shape that both SDKs read. */
function listModels(roles: readonly GatewayRole[], path: string, response: ServerResponse, turnAway: Refuse): void {
  const data = roles.map(({ name }) => ({
    id: name,
    object: "model",
    type: "model",
    display_name: name,
    owned_by: "lab",
    created: 0,
    created_at: "1970-01-01T00:00:00Z",
  }));
  const id = unescapePath(path.slice("/v1/models/".length));
  const list = { object: "list", data, has_more: false, first_id: data[0]?.id, last_id: data.at(-1)?.id };
  const found = id ? data.find((model) => model.id === id) : list;
  if (found) reply(response, 200, JSON.stringify(found));
  else turnAway(404, "The protocol does not name this model. Use the name in LAB_MODEL.");
}

const errorTypes = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
};

type Refuse = (status: keyof typeof errorTypes, message: string) => void;

function refuse(response: ServerResponse, status: keyof typeof errorTypes, message: string): void {
  if (response.headersSent) response.destroy();
  else reply(response, status, errorBody(errorTypes[status], message));
}

function errorBody(type: string, message: string): string {
  return JSON.stringify({ type: "error", error: { type, message } });
}

function reply(response: ServerResponse, status: number, body: string): void {
  response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(body) });
  response.end(body);
}
