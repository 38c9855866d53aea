import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { analyze } from "../../analyze/analyze.ts";
import { scratch } from "../lab.ts";

export const helps = { rule: { rule: "helps", min_effect: "0" }, alpha: "0.05", dropErrors: false };

export function range(length, each) {
  return Array.from({ length }, (_, at) => each(at));
}

/** Analyses these files, or only the `operands` among them. */
export function analysed(files, request = {}, operands = Object.keys(files)) {
  const folder = scratch(files);
  return analyze(
    operands.map((name) => join(folder, name)),
    { ...helps, ...request },
  );
}

export async function first(...given) {
  return (await analysed(...given)).comparisons[0];
}

export async function refusal(...given) {
  const outcome = await analysed(...given).then(
    () => new Error("It was not refused."),
    (error) => error,
  );
  if (outcome.exitStatus !== 2) throw outcome;
  return outcome.problem;
}

export function counts({ pairs, gained, lost }) {
  return [pairs, gained, lost];
}

/** A long table from one string an arm, a character a case: 1, 0, e for an error, or a space for no row. */
export function long(arms) {
  const rows = Object.entries(arms).flatMap(([arm, marks]) =>
    [...marks].flatMap((mark, at) => (mark === " " ? [] : [`c${at},${arm},${mark === "e" ? "error" : mark}\n`])),
  );
  return `case,arm,pass\n${rows.join("")}`;
}

/** A Zstandard frame that holds its bytes as they are. */
function frame(bytes) {
  const head = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0xa0, 0, 0, 0, 0, 0, 0, 0]);
  head.writeUInt32LE(bytes.length, 5);
  head.writeUIntLE(bytes.length * 8 + 1, 9, 3);
  return Buffer.concat([head, bytes]);
}

/** A zip of [name, text] members, by method 8 (Deflate) or 93 (Zstandard, in two frames). */
export function zip(members, method) {
  const [bodies, directory] = [[], []];
  let offset = 0;
  for (const [path, text] of members) {
    const [name, bytes] = [Buffer.from(path), Buffer.from(text)];
    const data =
      method === 8 ? deflateRawSync(bytes) : Buffer.concat([frame(bytes.subarray(0, 1)), frame(bytes.subarray(1))]);
    const common = Buffer.alloc(26);
    common.writeUInt16LE(method, 4);
    common.writeUInt32LE(data.length, 14);
    common.writeUInt32LE(bytes.length, 18);
    common.writeUInt16LE(name.length, 22);
    const tail = Buffer.alloc(14);
    tail.writeUInt32LE(offset, 10);
    bodies.push(Buffer.concat([Buffer.from("PK\x03\x04"), common, name, data]));
    directory.push(Buffer.concat([Buffer.from("PK\x01\x02\0\0"), common, tail, name]));
    offset += bodies.at(-1).length;
  }
  const end = Buffer.alloc(22);
  end.write("PK\x05\x06");
  end.writeUInt16LE(members.length, 8);
  end.writeUInt16LE(members.length, 10);
  end.writeUInt32LE(Buffer.concat(directory).length, 12);
  end.writeUInt32LE(offset, 16);
  return Buffer.concat([...bodies, ...directory, end]);
}
