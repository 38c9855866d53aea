import type { Lab } from "../../lab/lab.ts";
import type { Digest } from "../../lab/storage/digest.ts";
import type { Protocol } from "../../protocols/protocol.ts";

/** Says so if production has been captured again since a protocol's fixture. It is news, so no part of the findings. */
export async function supersededNotice(
  lab: Lab,
  { parity }: Protocol,
  read: (digest: Digest) => Buffer | undefined,
): Promise<string | undefined> {
  const frozen = parity && read(parity.frozen);
  if (!parity || !frozen) return undefined;
  const { supersededBy } = await import("../../parity/releases.ts");
  const release = supersededBy(lab, JSON.parse(frozen.toString()));
  return (
    release &&
    `The fixture of release ${parity.release} has been superseded by ${release}: this study is about an earlier state of production.`
  );
}
