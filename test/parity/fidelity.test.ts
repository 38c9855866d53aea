import { join } from "node:path";
import { expect, test } from "vitest";
import { checkParity } from "../../parity/compare.ts";
import { copiedIn } from "../../parity/copy-in.ts";
import { readFile } from "../../parity/production/file.ts";
import { VariableFilter } from "../../parity/production/variables.ts";
import { parityLines } from "../../reports/parity/check.ts";
import { parityLimitations } from "../../reports/parity/differences.ts";
import { marks } from "../../secrets/marks.ts";
import { Masker } from "../../secrets/masker.ts";
import { sealed } from "../../secrets/sealed.ts";
import { readMounted } from "../../trials/regime/mounted.ts";
import { moves } from "../../trials/regime/regime.ts";
import { scratch, write } from "../lab.ts";

const X = marks.secret;
const id = "asst_8fK2mQ9x" + "Lp4Rt7Vw1Zc3Hn6B";
const read = (path, text) =>
  readFile(
    { path, content: Buffer.from(text), executable: false, strict: true, forPreset: false },
    { masker: new Masker(), variables: new VariableFilter("all"), moved: (same) => same },
  );
const copied = (path, text) =>
  copiedIn({ env: {}, files: { [path]: { lines: read(path, text).text.split("\n") } } }).files[0].content.toString();

test("an identifier is kept, unless its name or its prefix says secret", () => {
  const masker = new Masker();
  expect(masker.text(id)).toBe(X);
  expect(masker.value("ASSISTANT_ID", id)).toBe(id);
  for (const text of [`ASSISTANT_ID=${id}`, `{"assistantId": "${id}"}`, `run --index ${id}`])
    expect(masker.text(text)).toBe(text);
  for (const name of ["SESSION_ID", "SECRET_ID", "PASSWORD_HASH"]) expect(masker.value(name, id)).toBe(X);
  expect(masker.value("APP_ID", `sk-${id}`)).toBe(X);
});

test("the check and the findings name what was compared by presence only", () => {
  const { facts: own, text } = read("a.py", 'password = "hunter2"');
  const facts = { "env.KEY": X, "env.MODEL": "large", ...own };
  const report = checkParity(
    { release: "v1", facts, files: { "a.py": { lines: [text] } }, allow: [], watch: {} },
    facts,
    {},
  );
  expect(parityLines(report)[0]).toContain("on 1 fact; 2 more can't be compared");
  for (const lines of [parityLines(report), parityLimitations(report)])
    expect(lines.join("\n")).toMatch(/presence only.*: env.KEY, files.a.py\./);
});

test("a probe's secret is masked, and a change in it shows", async () => {
  const first = await sealed("db", "up password=hunter2\n", "a");
  expect(first).toMatch(/^up password=\{\{lab-secret\}\} \(check \w{8}\)$/);
  expect(await sealed("db", "up password=hunter2", "a")).toBe(first);
  expect(await sealed("db", "up password=hunter3", "a")).not.toBe(first);
  expect(await sealed("db", "up password=hunter2", "b")).not.toBe(first);
});

test.each([
  ["a.yaml", "password: hunter2\n", `200: 'x'\nmode: 0755\nv: 1.10\na: "on"\nb: on\nlist:\n  - 1.0\n  - ~\n`],
  ["a.toml", 'password = "hunter2"\n', 'mode = 0o755\nv = 1.10\nlist = [ 1_000, "2, 3" ]\n'],
  [".env", "PASSWORD=hunter2\n", `export A='$B'\nC="on"\n`],
])("%s keeps the text of the values beside a secret", (path, secret, rest) => {
  expect(copied(path, secret + rest)).toBe(rest);
});

test("JSON keeps its numbers' text, also after an item that is left out", () => {
  const text = '{"token": "hunter2", "t": 1.0, "all": [["--token", "hunter2"], [1.50], [1.5]]}';
  expect(copied("a.json", text.replace('[["--token", "hunter2"], ', "[")).replace(/\s/g, "")).toBe(
    '{"t":1.0,"all":[[1.50],[1.5]]}',
  );
  expect(copied("a.json", '[["--token", "hunter2"], [1.50], [1.5]]').replace(/\s/g, "")).toBe("[[1.50],[1.5]]");
});

test.each([
  ["a.py", 'os.environ["API_KEY"] = "SECRET"'],
  ["a.py", 'api_key: str = "SECRET"'],
  ["a.py", 'api_key: Optional[str] = "SECRET"'],
  ["a.py", 'os.getenv("API_KEY", "SECRET")'],
  ["a.js", 'connect(process.env.API_KEY || "SECRET")'],
  ["Dockerfile", "ENV API_KEY SECRET\nENV MODE fast\n"],
  ["a.xml", "<db><user>app</user><password>SECRET</password></db>"],
  ["a.config", '<add key="ApiKey" value="SECRET"/><add key="Mode" value="fast"/>'],
  ["a.properties", "db.password SECRET\ndb.user app\n"],
  ["a.yaml", 'a: 1.0 # one\n---\nenv:\n  - name: API_KEY\n    value: "SECRET"\n'],
  ["a.yaml", 'Bucket: !Ref Name\nPassword: !Ref DbPassword\ntoken: "SECRET"\n'],
])("%s: masks only the secret in %s", (path, template) => {
  const masked = template.replace("SECRET", X);
  expect(read(path, template.replace("SECRET", "letmein")).text).toBe(masked);
  expect(read(path, masked).text).toBe(masked);
});

test("YAML's large integers are exact, and broken YAML is still refused", () => {
  expect(read("a.yaml", "n: 12345678901234567891").facts["files.a.yaml#n"]).toBe("12345678901234567891");
  expect(read("a.yaml", "a: !Ref b").facts).not.toEqual(read("a.yaml", "a: !Ref c").facts);
  expect(() => read("a.yaml", "a: [\n---\nb: 1")).toThrow(/not valid YAML/);
});

test.each(["bin/tool", "timeout 5 ./bin/tool bin/data", "python3 -u bin/tool bin/data", "cd bin && sh -c '. ./tool'"])(
  "a mounted program is guarded in: %s",
  async (command) => {
    const root = scratch({ "bin/tool": "echo 1", "bin/data": "" });
    const regime = () => readMounted([command], { mounts: { bin: "../bin" }, env: {} }, join(root, "lab"));
    const before = await regime();
    write(root, { "bin/tool": "echo 22", "bin/data": "more" });
    expect(moves(before, before, await regime())).toMatchObject([{ fact: "mounted program ../bin/tool", back: false }]);
  },
);
