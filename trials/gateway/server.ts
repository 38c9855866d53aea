import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { unescape as unescapePath } from "node:querystring";
import { isObject, objectOf, parseJson } from "../../input/json.ts";
import type { ModelApi } from "../../models/apis/api.ts";
import { apis } from "../../models/apis/table.ts";
import type { Attempt, ModelRequest } from "../../models/attempt.ts";
import { firstUnnamed, type GatewayRole } from "./roles.ts";
import { isApiRequest, pathsOf, routesAt } from "./routes.ts";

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
const eventStream = { "content-type": "text/event-stream" };
const listing = /^\/v1(beta)?\/models(\/|$)/;

/** Speaks every API to one trial. It listens nowhere: it is handed its connections. */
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
  const { headers, method = "" } = request;
  const leaving = new AbortController();
  response.on("close", () => response.writableEnded || leaving.abort());
  const [path = "", search] = (request.url ?? "").split("?");
  const query = new URLSearchParams(search);
  const text = await read(request);
  if (!request.complete) return void response.destroy();
  const body = parseJson(text ?? "");
  const routes = method === "POST" ? routesAt(path, query) : [];
  const [first] = routes;
  const api = apis[first?.api ?? (path.startsWith("/v1beta/") ? "gemini" : "openai")];
  const refuse: Refuse = (status, message) => {
    if (response.headersSent) response.destroy();
    else reply(response, status, JSON.stringify(api.error(status, message)));
  };
  const turnAway: Refuse = (status, message) => {
    if (isApiRequest(method, path, "model" in objectOf(body))) {
      gateway.refused(`${method} ${path.slice(0, 200)} with HTTP ${status}: ${message}`);
    }
    refuse(status, message);
  };

  // Each API has a header of its own for the key, and Gemini's also takes it in the query.
  if (
    ![...Object.values(headers), query.get("key")].some(
      (given) => given === gateway.key || given === `Bearer ${gateway.key}`,
    )
  ) {
    return turnAway(401, `Use the key in ${api.keyVariable}.`);
  }
  if (method === "GET" && listing.test(path)) return listModels(gateway.roles, path, response, turnAway);
  if (!first) {
    const paths = pathsOf(gateway.roles.map(({ model }) => model.api));
    return turnAway(404, `Use a path that the lab's gateway forwards: POST ${paths.join(", ")}.`);
  }
  if (text === undefined) return turnAway(413, "Keep the request under 32 MB.");
  const asked = first.model ?? objectOf(body).model;
  if (!isObject(body) || typeof asked !== "string" || isDeeper(body, deepestRequest)) {
    return turnAway(400, 'Send a JSON object with a "model", such as the name in LAB_MODEL.');
  }
  if (body.background === true) return turnAway(400, `Leave out "background": the lab can't account for such a call.`);

  const forbid = (model: string): void => {
    gateway.unnamed(model.slice(0, 200));
    const names = gateway.roles.map((role) => `${role.name} (${role.model.api})`).join(", ");
    refuse(403, `The protocol does not name ${model.slice(0, 200)}. It names ${names}.`);
  };
  const named = gateway.roles.find(({ name }) => name === asked || name === `models/${first.model}`);
  const route = routes.find((each) => each.api === named?.model.api);
  if (!named || !route) return forbid(named ? `${asked} through the ${first.api} API` : asked);
  const other = firstUnnamed(gateway.roles, route.otherModels?.(body));
  if (other !== undefined) return forbid(other);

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
      endpoint: route.endpoint,
      body,
      headers: Object.fromEntries(
        forwardedHeaders.flatMap((name) => (headers[name] ? [[name, `${headers[name]}`]] : [])),
      ),
      query: search === "beta=true" ? `?${search}` : undefined,
      stream(event) {
        if (!response.headersSent) response.writeHead(200, eventStream);
        if (!events) process.nextTick(flush);
        events += event;
      },
    },
    leaving,
  );
  flush();
  if (typeof result === "string") refuse(403, result);
  else relay(response, api, result);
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

function relay(response: ServerResponse, api: ModelApi, { call, body, errorEvent, retryAfter }: Attempt): void {
  const { failure } = call;
  if (!failure) {
    if (response.headersSent) response.end();
    else reply(response, 200, body ?? "");
    return;
  }
  // The provider's own error is passed on where there is one, since clients act on its wording.
  if (errorEvent !== undefined) {
    if (!response.headersSent) response.writeHead(200, eventStream);
    response.end(errorEvent);
    return;
  }
  const given = objectOf(parseJson(body ?? ""));
  const { status: said = 0, kind } = failure;
  // A failed response comes with a 200, and its clients look for the error in it.
  if (said === 200 && given.status === "failed" && !response.headersSent) {
    reply(response, 200, body ?? "");
    return;
  }
  const status = said >= 400 && said < 600 ? said : kind === "rejected" ? 400 : 502;
  const error = given.error ? given : api.error(status, failure.message);
  if (response.headersSent) {
    response.end(`${error.type === "error" ? "event: error\n" : ""}data: ${JSON.stringify(error)}\n\n`);
    return;
  }
  if (retryAfter !== undefined) response.setHeader("retry-after", Math.ceil(retryAfter));
  reply(response, status, JSON.stringify(error));
}

/** The gateway answers this itself, in a shape that every API's clients read. */
function listModels(roles: readonly GatewayRole[], path: string, response: ServerResponse, turnAway: Refuse): void {
  const data = roles.map(({ name }) => ({
    id: name,
    name: `models/${name}`,
    object: "model",
    type: "model",
    display_name: name,
    owned_by: "lab",
    created: 0,
    created_at: "1970-01-01T00:00:00Z",
  }));
  const id = unescapePath(path.replace(listing, ""));
  const list = { object: "list", data, models: data, has_more: false, first_id: data[0]?.id, last_id: data.at(-1)?.id };
  const found = id ? data.find((model) => model.id === id) : list;
  if (found) reply(response, 200, JSON.stringify(found));
  else turnAway(404, "The protocol does not name this model. Use the name in LAB_MODEL.");
}

type Refuse = (status: number, message: string) => void;

function reply(response: ServerResponse, status: number, body: string): void {
  response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(body) });
  response.end(body);
}
