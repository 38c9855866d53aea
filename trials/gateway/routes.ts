import { unescape as unescapePath } from "node:querystring";
import type { ApiEndpoint } from "../../models/apis/api.ts";
import { type ApiName, apis, versionOf } from "../../models/apis/table.ts";
import type { Endpoint } from "../../models/call.ts";

export interface Route extends ApiEndpoint {
  api: ApiName;
  endpoint: Endpoint;
  /** The model, where the path names it. */
  model?: string;
}

const routes: Route[] = Object.entries(apis).flatMap(([api, { endpoints }]) =>
  Object.entries(endpoints).map(([endpoint, rest]) => ({ ...rest, api: api as ApiName, endpoint })),
);

/** The endpoints at this path. APIs that share a server, as OpenAI's two do, give one each. */
export function routesAt(path: string, query: URLSearchParams): Route[] {
  const rest = /^\/v1(?:alpha|beta)?(\/.*)/s.exec(path)?.[1] ?? "";
  return routes.flatMap((route) => {
    const [pattern = "", needed] = route.path.split("?");
    if ([...new URLSearchParams(needed)].some(([name, value]) => query.get(name) !== value)) return [];
    const [before = "", after] = pattern.split("{model}");
    if (after === undefined) return rest === before ? [route] : [];
    const fits = rest.startsWith(before) && rest.endsWith(after);
    return fits ? [{ ...route, model: unescapePath(rest.slice(before.length, -after.length)) }] : [];
  });
}

export function pathsOf(names: readonly ApiName[]): string[] {
  const own = routes.filter(({ api }) => names.includes(api));
  return [...new Set(own.map(({ api, path }) => versionOf(apis[api]) + path))];
}

/** Where other APIs, or these under a wrong base URL, ask for a model. */
const modelPath = /(completions|messages|responses|embed(dings)?|chat|generate(content)?)\/?$/i;
const telemetryPath = /^\/v1\/(traces|logs|metrics)\b/;

/** Whether a subject may have needed an answer. Agents also probe other paths and send telemetry, and do without. */
export function isApiRequest(method: string, path: string, hasModel: boolean): boolean {
  if (telemetryPath.test(path)) return false;
  return /^\/v1(alpha|beta)?\/./.test(path) || (method === "POST" && (hasModel || modelPath.test(path)));
}
