import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { long, write } from "../../lab.ts";
import { json, protocol, registered } from "../../study.ts";

const journal = (folder) => readFileSync(join(folder, "journal.jsonl"), "utf8");
const types = (folder) => [...journal(folder).matchAll(/"type":"study-(\w+)"/g)].map(([, type]) => type);

/** Leaves what a kill between the study's move and the journal's line would. */
function unanchor(folder) {
  write(folder, { "journal.jsonl": journal(folder).replace(/[^\n]*\n$/, "") });
}

long("a registration that was killed before its anchor", () => {
  test("gets one when it is registered again, and only one", async () => {
    const folder = await registered(protocol("echo yes"));
    unanchor(folder);
    for (const _ of [1, 2]) await json(folder, ["register", "study.yaml"]);
    expect(types(folder)).toEqual(["registered"]);
  });

  test("gets one before it runs, even under the id of a deleted study", async () => {
    const folder = await registered(protocol("echo yes"));
    await json(folder, ["halt", "s", "--reason", "Not this one."]);
    rmSync(join(folder, "studies/s"), { recursive: true });
    await json(folder, ["register", "study.yaml"]);
    unanchor(folder);
    await json(folder, ["run", "s"]);
    expect(types(folder).slice(-3)).toEqual(["ended", "registered", "ended"]);
    await json(folder, ["verify"]);
  });
});
