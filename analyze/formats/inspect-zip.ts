import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { decompress } from "fzstd";
import yauzl, { type Entry, type ZipFile } from "yauzl";
import { InputError, LabError, messageOf } from "../../common/errors.ts";
import { parseLooseJson } from "../../input/loose-json.ts";
import { field, listAt, textAt } from "../read/json.ts";
import type { ResultLog } from "../read/log.ts";
import { inspectLog } from "./inspect.ts";

const zstandard = 93;
const maxBytes = 500 * 2 ** 20;

/** An `.eval` log. Only its header and summaries are read, so its size hardly matters. */
export async function readInspectZip(file: string): Promise<ResultLog> {
  let zip: ZipFile | undefined;
  try {
    zip = await promisify<string, yauzl.Options, ZipFile>(yauzl.open)(file, { lazyEntries: true, autoClose: false });
    return await read(file, zip);
  } catch (error) {
    if (error instanceof LabError) throw error;
    throw new InputError({
      code: "bad-zip",
      at: { file },
      message: `This zip file is damaged or cut short: ${messageOf(error).replace(/\.$/, "")}.`,
      hint: "If the run that writes it is still going, let it finish; otherwise copy it again.",
    });
  } finally {
    zip?.close();
  }
}

async function read(file: string, zip: ZipFile): Promise<ResultLog> {
  const members = await membersOf(zip);
  const json = async (entry: Entry): Promise<unknown> =>
    parseLooseJson(`${file} (${entry.fileName})`, (await bytesOf(zip, entry)).toString());
  const headerEntry = members.get("header.json") ?? members.get("_journal/start.json");
  if (!headerEntry) {
    throw new InputError({
      code: "unknown-format",
      at: { file },
      message: "This is a zip file or a spreadsheet, and not an Inspect AI log.",
      hint: 'Unpack it, or save the sheet as "CSV UTF-8".',
    });
  }
  const header = await json(headerEntry);
  const within = (folder: string): Entry[] =>
    [...members.values()].filter(({ fileName }) => fileName.startsWith(folder));
  const summaries = members.get("summaries.json");
  // Summaries don't say which samples were invalidated.
  const sources = field(header, "invalidated") ? within("samples/") : summaries ? [summaries] : within("_journal/summ");
  const samples = new Map<string, unknown>();
  for (const source of sources) {
    const value = await json(source);
    for (const sample of Array.isArray(value) ? listAt(value) : [value]) {
      samples.set(`${textAt(sample, "epoch")} ${textAt(sample, "id")}`, sample);
    }
  }
  return inspectLog(file, header, [...samples.values()]);
}

/** A member that was written again comes later under the same name, and wins. */
function membersOf(zip: ZipFile): Promise<Map<string, Entry>> {
  const members = new Map<string, Entry>();
  return new Promise((resolve, reject) => {
    zip.on("entry", (entry: Entry) => {
      members.set(entry.fileName, entry);
      zip.readEntry();
    });
    zip.on("end", () => resolve(members)).on("error", reject);
    zip.readEntry();
  });
}

function bytesOf(zip: ZipFile, entry: Entry): Promise<Buffer> {
  if (entry.uncompressedSize > maxBytes) throw new Error(`${entry.fileName} is over 500 MB`);
  const raw = entry.compressionMethod === zstandard;
  const options = (raw ? { decodeFileData: false } : {}) as unknown as yauzl.ZipFileOptions;
  return new Promise<Buffer>((resolve, reject) => {
    zip.openReadStream(entry, options, (error, stream) => (error ? reject(error) : resolve(buffer(stream))));
  }).then((bytes) => (raw ? Buffer.from(decompress(bytes)) : bytes));
}
