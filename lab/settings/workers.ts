import { InputError } from "../../common/errors.ts";
import { type Admitted, either, fields, text } from "../../input/schema.ts";
import type { KeyPath, Yaml } from "../../input/yaml.ts";

const url = text("The address of a Valkey or Redis server, such as redis://10.0.0.5:6379. With TLS it is rediss://.");
const workers = either(
  url,
  fields({ url, password_env: text("The name of the variable that holds the server's password.") }, ["url"]),
);

export const workerKeys = { workers };

export type WorkerSettings = Admitted<typeof workers>;

/** Comes before the schema, whose messages quote the value that is wrong. It quotes nothing. */
export function checkWorkers(yaml: Yaml): void {
  const given: unknown = Object(yaml.value).workers;
  if (given === undefined || given === null) return;
  const isShort = typeof given !== "object" || Array.isArray(given);
  const { url: address, password, password_env: variable } = isShort ? { url: given } : Object(given);
  const path: KeyPath = isShort ? ["workers"] : ["workers", "url"];
  const parsed = typeof address === "string" && URL.canParse(address) ? new URL(address) : undefined;

  const leak =
    ((parsed?.password || parsed?.search) && path) ||
    (password !== undefined && ["workers", "password"]) ||
    (variable !== undefined && !/^"[A-Z_][A-Z0-9_]*"$/.test(JSON.stringify(variable)) && ["workers", "password_env"]);
  if (leak) {
    throw new InputError({
      code: "key-in-file",
      at: yaml.locate(leak),
      message: "This line seems to hold a password, and a lab's files are made to be shared.",
      hint: "Put it in a variable, and give the variable's name in capitals: `workers: { url: …, password_env: LAB_REDIS_PASSWORD }`.",
    });
  }
  const isServer = /^(redis|valkey)s?:$/.test(parsed?.protocol ?? "") && parsed?.hostname && !parsed.hash;
  if (address === undefined || (isServer && /^(\/\d{0,4})?$/.test(parsed.pathname))) return;
  throw new InputError({
    code: "bad-value",
    at: yaml.locate(path),
    message: "This is not the address of a Valkey or Redis server.",
    hint: "Write it in full, such as redis://10.0.0.5:6379, or rediss://queue.example.com:6380/2 for TLS and database 2.",
  });
}
