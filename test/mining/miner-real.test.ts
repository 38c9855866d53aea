import { expect, test } from "vitest";
import { json } from "../study.ts";
import { minerAt, miningLab, session } from "./transcripts.ts";

const url = process.env.LAB_TEST_MODEL;

test.skipIf(!url)(
  "a real model answers in form, and what is kept is in the transcript (set LAB_TEST_MODEL)",
  async () => {
    const message = "No, that is wrong. Always use pnpm here.";
    const file = session("a").say("I ran npm install.").user(message);
    const folder = miningLab({ "a.jsonl": file }, minerAt(url, { parameters: { temperature: 0, max_tokens: 100 } }));
    const { failures, miner } = await json(folder, ["mine"]);
    expect(miner.nothing + miner.found + miner.dropped).toBe(1);
    expect(failures.filter(({ quote }) => !message.includes(quote))).toEqual([]);
  },
);
