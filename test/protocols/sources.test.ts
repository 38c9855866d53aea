import { execFileSync } from "node:child_process";
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { readSettings } from "../../lab/settings/settings.ts";
import { Draft } from "../../protocols/draft/draft.ts";
import { freeze } from "../../protocols/freeze/freeze.ts";
import { pinsFor } from "../../runner/check/pins.ts";
import { register } from "../../studies/register.ts";
import { longTest, write } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { settings } from "../models/studies.ts";
import { json, labWith, numbered, protocol } from "../study.ts";
import { isNew, six, study, unused } from "../trials/prompts/studies.ts";
import { commit } from "./commit.ts";
import { draft, frozenIn, problemOf } from "./drafts.ts";

const freezeIn = (folder, source, pins) =>
  freeze(new Draft(source), folder, readSettings(folder), { ...pinsFor(folder, () => {}), ...pins });

test("a draft that is built from an object has the hash of its file, and can be registered", async () => {
  const text = draft({ baseline: 'files: [a.sh], env: { N: "007", M: 2 }', stage: "alpha: 0.10" });
  const folder = labWith(text, { "a.sh": "cat" });
  const source = { value: parse(text), folder };
  const frozen = await freezeIn(folder, source);
  expect(frozen.hash).toBe((await frozenIn(folder)).hash);
  await register(folder, new Draft(source), frozen);
  expect((await json(folder, ["register", "study.yaml"])).hash).toBe(frozen.hash);
});

test.each([
  [{ stage: "repeats: many" }, "draft.stages.0.repeats", /whole number/],
  [{ baseline: "limit: 1" }, "draft.baseline.limit", /no key "limit"/],
  [{ arms: "a: { files: [gone] }" }, "draft.arms.a.files.0", /"gone" does not exist/],
])("an error in a draft that is built from an object names the key (%#)", async (parts, file, said) => {
  const folder = labWith("");
  const problem = await problemOf((async () => freezeIn(folder, { value: parse(draft(parts)), folder }))());
  expect([problem.at, problem.message]).toEqual([{ file }, expect.stringMatching(said)]);
});

longTest("a system prompt in git is compared with the one in the working tree", async () => {
  const { url, requests } = await modelServer((request) => (isNew(request) ? "yes" : "no"));
  const text = study({
    baseline: { system: { file: "prompts/system.txt@HEAD" } },
    arms: { edited: { system: { file: "prompts/system.txt" } } },
  });
  const cases = six((input) => ({ input, expected: "yes" }));
  const folder = labWith(text, {
    "lab.yaml": settings(url),
    "cases.jsonl": cases,
    "prompts/system.txt": "The old one.\n",
  });
  commit(folder);
  expect((await json(folder, ["check", "study.yaml"], 2)).error.code).toBe("arm-changes-nothing");
  write(folder, { "prompts/system.txt": "\ufeffThe new\r\none.\r\n" });
  await json(folder, ["register", "study.yaml"]);
  rmSync(join(folder, "prompts"), { recursive: true });
  await json(folder, ["run", "s"]);
  expect(new Set(requests.map(({ body }) => body.messages[0].content))).toEqual(
    new Set(["The old one.\n", "The new\none.\n"]),
  );
  expect((await json(folder, ["findings", "s"])).verdict).toBe("helps");
});

test("files, folders, links, graders, examples, cases and a Dockerfile from git freeze as they did on disk", async () => {
  const text = (at) =>
    protocol("true", {
      baseline: {
        files: [`run.sh${at}`, `src/@scope${at}`, `NOTES.md${at}`, `logo@2x.png${at}`],
        exclude: "*.log",
        image: `env/Dockerfile${at}`,
      },
      outcomes: {
        ok: { when: { run: "sh t/test.sh", files: { t: `hidden${at}` } } },
        good: { when: { judge: { rubric: "Good?", model: "small", examples: `examples.csv${at}` } } },
      },
      stages: [{ cases: `sets/cases.csv${at}` }],
    });
  const files = {
    "run.sh": "echo",
    "src/@scope/a/b.js": "b",
    "src/@scope/a.log": "",
    "src/real.md": "notes",
    "logo@2x.png": "logo",
    "hidden/test.sh": "true",
    "examples.csv": "output,answer\na,yes\nb,no\n",
    "sets/cases.csv": numbered(6),
    "env/Dockerfile": "FROM scratch",
    "env/.dockerignore": "big",
    "env/big": "",
  };
  const folder = labWith(text(""), { ...files, ...unused });
  chmodSync(join(folder, "run.sh"), 0o755);
  symlinkSync("src/real.md", join(folder, "NOTES.md"));
  const hashNow = async () => (await freezeIn(folder, join(folder, "study.yaml"), { image: async () => ({}) })).hash;
  const onDisk = await hashNow();
  const first = commit(folder);
  for (const name of ["src", "hidden", "sets", "env", "NOTES.md", "logo@2x.png"])
    rmSync(join(folder, name), { recursive: true });
  write(folder, { "run.sh": "changed", "examples.csv": "" });
  commit(folder);
  for (const ref of [first, "HEAD~1", "HEAD@{1}"]) {
    write(folder, { "study.yaml": stringify(text(`@${ref}`)) });
    expect(await hashNow(), ref).toBe(onDisk);
  }
});

test.each([
  [{ baseline: "files: [a.txt@nowhere]" }, "missing-file", /git says: .*nowhere/],
  [{ baseline: "files: [b.txt@HEAD]" }, "missing-file", /git has no b.txt at HEAD/],
  [{ baseline: 'files: ["a.txt@--output=x"]' }, "missing-file", /git says/],
  [{ baseline: "mounts: [data@HEAD]" }, "missing-file", /takes no PATH@REF/],
  [{ baseline: "files: { notes: cases.csv@HEAD }" }, "answers-visible", /the cases/],
  [{ baseline: "files: [.@HEAD]" }, "answers-visible", /cases.csv \(the cases\)/],
])("%j is refused", async (parts, code, said) => {
  const folder = labWith(draft(parts), { "a.txt": "", "data/d": "" });
  commit(folder);
  write(folder, { "cases.csv": numbered(9) });
  const problem = await problemOf(frozenIn(folder));
  expect([problem.code, `${problem.message} ${problem.hint}`]).toEqual([code, expect.stringMatching(said)]);
});

test("an error in cases from git names the file, the commit and the line", async () => {
  const folder = labWith(draft().replace("cases.csv", "cases.csv@HEAD"), { "cases.csv": "input\na\nb,c\n" });
  commit(folder);
  expect((await problemOf(frozenIn(folder))).at).toEqual({ file: join(folder, "cases.csv@HEAD"), line: 3 });
});

test("a named pipe as the cases is refused at once", async () => {
  const folder = labWith(draft().replace("cases.csv", "pipe.csv"));
  execFileSync("mkfifo", [join(folder, "pipe.csv")]);
  const { error } = await json(folder, ["check", "study.yaml"], 2);
  expect(error).toMatchObject({ code: "not-a-file", message: '"pipe.csv" is a named pipe.', at: { line: 5 } });
});
