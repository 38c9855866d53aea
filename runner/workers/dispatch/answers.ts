import { open } from "node:fs/promises";
import { isObject } from "../../../input/json.ts";
import type { Settings } from "../../../lab/settings/settings.ts";
import type { Digest } from "../../../lab/storage/digest.ts";
import { frozenFiles } from "../../../studies/verify/integrity.ts";
import { openAccount } from "../../study/account.ts";
import type { RunnerSession } from "../../study/session.ts";
import type { Owed, Piece, ToRunner } from "../messages.ts";
import type { PeerReply } from "../transport/peer.ts";

const pieceBytes = 2 ** 20;

/** Answers the workers' requests: for this study's frozen files, and for leave to call a model. */
export function answererFor({ study, recorder, budget }: RunnerSession, settings: Settings): PeerReply {
  const account = openAccount(study.lab, { ...study.protocol, budget }, settings, study.state.spent.dollars, (spend) =>
    recorder.add({ type: "spent", ...spend }),
  );
  /** Each worker's last call that was charged. */
  const charged = new Map<string, number>();
  const known = new Map([...frozenFiles(study), [study.hash, "The frozen protocol"]]);

  async function spend(worker: string, spends: readonly Owed[]): Promise<{ refusal?: string; left?: number }> {
    for (const { serial, model, dollars, tokens, prices } of spends) {
      const isSound = typeof model === "string" && [dollars ?? 0, tokens].every((n) => Number.isFinite(n) && n >= 0);
      if (!isSound) throw new Error("a call's cost is malformed");
      if (serial <= (charged.get(worker) ?? 0)) continue;
      charged.set(worker, serial);
      account.charge({ model, dollars, tokens, ...(isObject(prices) && { prices }) });
    }
    if (spends.length > 0) {
      account.flush();
      await recorder.flush();
    }
    const left = account.left();
    return { refusal: account.refusal(), left: left && left / Math.max(1, charged.size) };
  }

  /** The worker checks the whole against its hash. */
  async function fetch(digest: Digest, offset: number): Promise<Piece> {
    if (!known.has(digest)) throw new Error("the study has no such frozen file");
    const file = await open(study.files.path(digest));
    try {
      const { size } = await file.stat();
      const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(pieceBytes, size)), { position: offset });
      return { bytes: buffer.toString("base64", 0, bytesRead), isLast: offset + bytesRead >= size };
    } finally {
      await file.close();
    }
  }

  return async (peer, body) => {
    const request = body as ToRunner;
    return request.kind === "spend" ? spend(peer.id, request.spends) : fetch(request.digest, request.offset);
  };
}
