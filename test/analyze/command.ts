import { lab, scratch } from "../lab.ts";
import { range } from "./results.ts";

export const csv = (header, length, row) => `${[header, ...range(length, row)].join("\n")}\n`;
export const jsonl = (length, row) => range(length, (at) => `${JSON.stringify(row(at))}\n`).join("");

/** Runs the built `lab analyze` in a folder of these files. */
export function command(files) {
  const folder = scratch(files);
  const run = (line, ...more) => lab(folder, ["analyze", ...line.split(" "), ...more]);
  return {
    text: async (line) => (await run(line)).stdout,
    json: async (line) => (await run(line, "--json")).json,
    async first(line) {
      const { json } = await run(line, "--json");
      if (json.error) throw new Error(json.error.message);
      return json.comparisons[0];
    },
    async refusal(line) {
      const { status, json } = await run(line, "--json");
      if (status !== 2) throw new Error(`It was not refused: ${JSON.stringify(json)}`);
      return json.error;
    },
  };
}
