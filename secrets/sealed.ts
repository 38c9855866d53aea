import { scrypt } from "node:crypto";
import { promisify } from "node:util";
import { Masker } from "./masker.ts";

/**
 * A probe's output with its secrets masked, and a check value that changes when they do. The salt can't be secret, as
 * another machine may resume the study; so the hash is slow, and short.
 */
export async function sealed(name: string, output: string, salt: string): Promise<string> {
  const plain = output.trim();
  const masked = new Masker().value(name, plain);
  if (masked === plain) return output;
  const check = await promisify<string, string, number, Buffer>(scrypt)(plain, salt, 4);
  return `${masked} (check ${check.toString("hex")})`;
}
