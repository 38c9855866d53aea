import { fields, integer, list, number, text } from "../../input/schema.ts";

export const miningDefaults = { half_life_days: 30, conversations: 3, calls: 100 };

export const transcriptKeys = {
  transcripts: list(text(), "The folders that are mined, such as [~/.claude/projects/my-app]. No other is read."),
  mining: fields({
    half_life_days: number("The days in which a failure loses half its weight.", { exclusiveMinimum: 0 }),
    conversations: integer("How many conversations make a failure mode a candidate."),
    calls: integer("The most calls of the miner model in one run.", { minimum: 0 }),
  }),
};
