import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { ApparatusError, InputError } from "../common/errors.ts";

/** What a key signed for git, or for anything else, is no approval. */
const namespace = "lab-approval";

/** Signs with a private key, or with the agent that holds a public one. It may ask for a passphrase. */
export function sign(message: string, keyFile: string): string {
  return among({ message }, (cwd) => {
    const { ok, said } = keygen(["sign", "-f", resolve(keyFile), "message"], { cwd, stdio: [0, "pipe", "pipe"] });
    if (ok) return readFileSync(join(cwd, "message.sig"), "utf8");
    const hint = "Give a private SSH key, or the public half of one that ssh-agent holds.";
    throw new InputError({ code: "bad-key", at: { file: keyFile }, message: `It can't sign: ${said}`, hint });
  });
}

export function isSigned(message: string, signature: string, publicKey: string): boolean {
  return among(
    { signers: `signer ${publicKey}\n`, signature },
    (cwd) => keygen(["verify", "-f", "signers", "-I", "signer", "-s", "signature"], { cwd, input: message }).ok,
  );
}

function keygen(args: string[], options: SpawnSyncOptions): { ok: boolean; said: string } {
  const [verb = "", ...rest] = args;
  const { status, stderr, error } = spawnSync("ssh-keygen", ["-Y", verb, "-n", namespace, ...rest], options);
  // One that ran and left its input unread gives a status beside the error.
  if (status !== null) return { ok: status === 0, said: stderr.toString().trim() };
  const message = `ssh-keygen could not be run: ${error?.message ?? "it was killed"}.`;
  throw new ApparatusError({ code: "no-ssh-keygen", message, hint: "Approvals need OpenSSH 8.1 or later on PATH." });
}

function among<T>(files: Record<string, string>, use: (folder: string) => T): T {
  const folder = mkdtempSync(join(tmpdir(), "lab-approval-"));
  try {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    return use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
