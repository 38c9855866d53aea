import { appendFileSync, copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lab, long, root, scratch, start, write } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { allText, prompts, settings } from "../models/studies.ts";
import { events, json, registered, until } from "../study.ts";

test("an analysis is one file, in the words that the command prints", async () => {
  const folder = scratch();
  const { stdout, status } = await lab(folder, [
    "analyze",
    join(root, "examples/results/results.csv"),
    "--report",
    "a.html",
  ]);
  expect(status).toBe(0);
  const page = readFileSync(join(folder, "a.html"), "utf8").replace(/&#(\d+);/g, (_, code) =>
    String.fromCharCode(code),
  );
  for (const line of stdout.split("\n").slice(0, 2)) expect(page).toContain(line);
  expect(page).toContain("Exploratory: the question was put after the results existed.");
  expect(page).toContain("<svg");
});

long("a site's folder", () => {
  test("hides an undecided stage, keeps others' files, shows damage and leaves no stale page", async () => {
    const server = await modelServer((_, at) => (at < 5 ? "unripe yes" : { fail: "hang" }));
    const folder = await registered(prompts(), { "lab.yaml": settings(server.url), "site/notes.html": "mine" });
    const run = start(folder, ["run", "s", "--jobs", "1"]);
    await until(() => events(folder, "trial-graded").length >= 4);
    run.child.kill("SIGKILL");
    await run.done;
    const site = join(folder, "site");
    await json(folder, ["report", "--out", "site"]);
    expect(allText(site)).toContain("is not decided yet");
    expect(allText(site)).not.toMatch(/unripe|<figure/);

    for (const [args, code] of [
      [["s", "--out", "site/notes.html"], "not-a-report"],
      [["--out", "cases.csv/site"], "usage"],
      [["--out", "studies/site"], "usage"],
      [["../s"], "unknown-study"],
    ]) {
      expect((await json(folder, ["report", ...args], 2)).error.code).toBe(code);
    }

    copyFileSync(join(site, "study-s.html"), join(site, "study-s-kept.html"));
    appendFileSync(join(folder, "studies/s/protocol.yaml"), "# edited\n");
    write(folder, { "studies/<i>/record.jsonl": "" });
    const { removed, damaged } = await json(folder, ["report", "--out", "site"], 1);
    expect([removed, damaged.length]).toEqual([[join(site, "study-s.html")], 2]);
    expect(readdirSync(site).sort()).toEqual(["index.html", "notes.html", "study-s-kept.html"]);
    expect(readFileSync(join(site, "notes.html"), "utf8")).toBe("mine");
    const index = readFileSync(join(site, "index.html"), "utf8");
    expect(index).toContain("studies/s/protocol.yaml: The registered text was edited.");
    expect(index).not.toContain("<i>");
  });
});
