import type { Agent } from "node:http";
import { isIP } from "node:net";

const variables = ["https_proxy", "http_proxy", "all_proxy"].flatMap((name) => [name, name.toUpperCase()]);
const agents = new Map<string, Agent>();

/** The proxy that `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY` give for this address. `localhost` never has one. */
export async function proxyFor({ href, hostname, protocol, port }: URL): Promise<URL | undefined> {
  const written = variables.flatMap((name) => process.env[name] || []);
  if (written.length === 0 || ["localhost", "127.0.0.1", "[::1]"].includes(hostname)) return undefined;
  const { getProxyForUrl } = await import("proxy-from-env");
  // As in curl, `NO_PROXY=example.com` covers the hosts under that name, and a proxy with no scheme speaks HTTP.
  const labels = isIP(hostname) ? [] : hostname.split(".");
  const parents = labels.map((_, at) => `${protocol}//${labels.slice(at).join(".")}:${port}`);
  if (!parents.every(getProxyForUrl)) return undefined;
  const found = getProxyForUrl(href);
  const address = written.includes(found) ? found : found.replace(/^https:/, "http:");
  return /^https?:/i.test(address) && URL.canParse(address) ? new URL(address) : undefined;
}

/** Undefined where the connection is direct. */
export async function agentFor(url: URL): Promise<Agent | undefined> {
  const proxy = await proxyFor(url);
  if (!proxy) return undefined;
  const ProxyAgent =
    url.protocol === "https:"
      ? (await import("https-proxy-agent")).HttpsProxyAgent
      : (await import("http-proxy-agent")).HttpProxyAgent;
  const key = `${url.protocol} ${proxy.href}`;
  if (!agents.has(key)) agents.set(key, new ProxyAgent(proxy, { keepAlive: true }));
  return agents.get(key);
}
