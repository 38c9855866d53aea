import { headerVariables, type ModelSettings, withVariables } from "../lab/settings/models.ts";
import { maskText } from "../secrets/mask.ts";
import { apis } from "./apis/table.ts";
import { keyVariable } from "./frozen.ts";

/** Shorter keys are stand-ins for local servers, such as `ollama`, and may be words in an answer. */
const shortestRealKey = 16;

/** The settings' headers replace the subject's, but for a list of beta features, which has both. */
export function headersFor(
  settings: ModelSettings,
  url: URL,
  subjects: Record<string, string> = {},
): Record<string, string> {
  const variable = keyVariable(settings);
  const headers = { ...apis[settings.api].headers(variable && process.env[variable]?.trim(), url), ...subjects };
  for (const [written, template] of Object.entries(settings.headers ?? {})) {
    const name = written.toLowerCase();
    const kept = name.endsWith("-beta") && headers[name] ? `${headers[name]},` : "";
    headers[name] = kept + withVariables(template);
  }
  return { ...headers, "content-type": "application/json" };
}

/** `hide` takes the key and the headers' variables out of an error. `clean` does so for an answer. */
export function masksFor(settings: ModelSettings): Record<"hide" | "clean", (text: string) => string> {
  const names = [keyVariable(settings) ?? [], headerVariables(settings)].flat();
  const secrets = names.map((name) => [name, process.env[name]?.trim() ?? ""] as const).filter(([, value]) => value);
  const real = secrets.filter(([, value]) => value.length >= shortestRealKey);
  return {
    // A provider that refuses a key often quotes its two ends, which no mask would find.
    hide: (text) =>
      maskText(text, Object.fromEntries(secrets)).replace(/[\w-]{1,20}(\*{3,200}|\.{3}|…)[\w-]{4}\b/g, "[hidden]"),
    clean: (text) => (real.some(([, value]) => text.includes(value)) ? maskText(text, Object.fromEntries(real)) : text),
  };
}
