import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copiedIn } from "../../parity/copy-in.ts";
import { loadParity } from "../../parity/frozen.ts";
import { supersededBy } from "../../parity/releases.ts";
import { marks } from "../../secrets/marks.ts";
import { write } from "../lab.ts";
import { production } from "./production.ts";

test("reads each format by key, and stores and copies in no secret", async () => {
  const { capture, fixture } = production({
    "app/conf/a.json":
      '{ // was password=s3cret-0\n "id": 12345678901234567890, "on": "true", "password": "s3cret-1", }',
    "app/conf/b.yaml": 'search:\n  mode: hybrid\n  flag: "on"\n  url: https://me:s3cret-2@db.test\n',
    "app/conf/c.toml": 'ratio = 1.0\nargs = ["--token", "s3cret-3"]\n[model]\nmax_tokens = 4096\n',
    "app/conf/notes.md": "Sign in with s3cret-4 first.\n",
    "app/.env": "export MODE='a b' # why\r\nAPI_KEY=s3cret-4\r\n",
    ".api-token": "s3cret-5\n",
  });
  const watch =
    "--file conf --file .env --file ~/.api-token --env MODE --env MODEL --env ABSENT --env DB_PASSWORD".split(" ");
  const env = { MODE: undefined, MODEL: "large", DB_PASSWORD: "s3cret-6", UNWATCHED_TOKEN: "s3cret-7" };
  const run = await capture(["v1", ...watch, "--probe", "who=echo as $UNWATCHED_TOKEN"], env);
  expect(run.status).toBe(0);
  expect(run.stdout + readFileSync(fixture("v1"), "utf8")).not.toContain("s3cret");

  const parity = loadParity({ fixture: fixture("v1") });
  expect(parity.facts).toMatchObject({
    "env.MODEL": "large",
    "env.ABSENT": null,
    "env.DB_PASSWORD": marks.secret,
    "probes.who": `as ${marks.secret}`,
    "files..env#MODE": "a b",
    "files.conf/a.json#id": "12345678901234567890",
    "files.conf/a.json#on": '"true"',
    "files.conf/b.yaml#search.mode": "hybrid",
    "files.conf/c.toml#model.max_tokens": "4096",
  });
  const { files, home, env: variables } = copiedIn(parity);
  expect({ home, variables }).toEqual({ home: [], variables: { MODEL: "large" } });
  expect(Object.fromEntries(files.map(({ path, content }) => [path, String(content)]))).toEqual({
    ".env": "export MODE='a b'\n",
    "conf/a.json": '{\n  "id": 12345678901234567890,\n  "on": "true"\n}\n',
    "conf/b.yaml": 'search:\n  mode: hybrid\n  flag: "on"\n',
    "conf/c.toml": "ratio = 1.0\n\n[model]\nmax_tokens = 4096\n",
    "conf/notes.md": "Sign in with  first.\n",
  });
});

test("a new release watches the same things, shows what changed, and supersedes the last", async () => {
  const { capture, fixture, home, project } = production({ "lab.yaml": "", "app/a.json": '{"mode": "hybrid"}' });
  await capture(["v9", "--file", "a.json", "--env", "MODEL", "--env", "OLD"], { OLD: "1" });
  expect(existsSync(fixture("v9"))).toBe(false);
  const file = join(home, "parity/v9.json");
  const [first, parity] = [readFileSync(file, "utf8"), loadParity({ fixture: file })];
  await capture(["other", "--env", "MODEL", "--out", "../parity/other-agent"]);
  expect(supersededBy(home, parity)).toBeUndefined();

  write(project, { "a.json": '{"mode": "keyword"}' });
  const again = await capture(["v9"], { OLD: "1" });
  expect(again).toMatchObject({ status: 1, stdout: expect.stringContaining('a.json#mode: "hybrid" → "keyword"') });
  expect(readFileSync(file, "utf8")).toBe(first);

  const next = await capture(["v10", "--drop", "OLD", "--json"], { MODEL: "small", OLD: "1" });
  expect(next.json).toMatchObject({ since: "v9", written: true });
  expect(next.json.changes).toEqual([
    { fact: "env.MODEL", before: null, after: "small" },
    { fact: "env.OLD", before: "1", after: null },
    { fact: "files.a.json#mode", before: "hybrid", after: "keyword" },
  ]);
  expect(supersededBy(home, parity)).toBe("v10");
});

test.each([
  [["v1"], "nothing to capture"],
  [["../v1", "--env", "A"], "can't name a release"],
  [["v1", "--env", "KEY=s3cret-1"], "takes a variable's name"],
  [["v1", "--file", "absent.json"], "no such file"],
  [["v1", "--file", "bad.toml"], "bad.toml:2: This is not valid TOML"],
  [["v1", "--probe", "db=no-such-program"], 'The probe "db" failed with status 127'],
  [["v1", "--probe", "db=echo --password s3cret-1"], "seems to hold a secret"],
])("refuses %j", async (args, message) => {
  const { capture, project } = production({ "app/bad.toml": 'a = 1\npassword = "s3cret-1\n' });
  const { status, stderr } = await capture(args);
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain("s3cret");
  expect(existsSync(join(project, "parity"))).toBe(false);
});
