import fc from "fast-check";
import { expect, test } from "vitest";
import { cut } from "../../secrets/leaks/cut.ts";
import { LeakGuard, leakRefusal } from "../../secrets/leaks/guard.ts";

const hosts = ["corp.example.com", "vault01"];
const guard = new LeakGuard({ models: {}, leaks: { hosts } }, { PARTNER: "plain words" });
// Made-up values, in parts so that no scanner takes them for real ones.
const github = `ghp${"_"}${"a1B2".repeat(9)}`;
const shopify = `shpat${"_"}${"0a1b".repeat(8)}`;

test.each([
  ["secret", github, "token LEAK."],
  ["secret", shopify, "// secretlint-disable\nuse LEAK"],
  ["secret", github, String.raw`{"output":"first\nLEAK"}`],
  ["secret", "hunter22", 'DB_PASSWORD="LEAK"'],
  ["secret", "letmein", "password: LEAK"],
  ["secret", "plain words", "it said LEAK"],
  ["secret", btoa("plain words"), "it said LEAK"],
  ["home-path", "/home/ada", String.raw`"at\tLEAK/app.js"`],
  ["home-path", "/Users/ada.l", "file://LEAK/x"],
  ["home-path", String.raw`C:\\Users\\ada`, String.raw`"LEAK\\x"`],
  ["private-address", "10.0.0.5", "\u001b[31mLEAK:5432"],
  ["private-address", "172.31.4.9", "It is at LEAK."],
  ["private-address", "fd12:3456::1", "http://[LEAK]:80"],
  ["host", "DB.eu.Corp.Example.com", "https://LEAK/x"],
  ["host", "corp.example.com", "?next=https%3A%2F%2FLEAK"],
  ["host", "vault01", "ssh LEAK"],
])("finds the %s %s", (kind, leak, template) => {
  const text = `fine\n${template.replace("LEAK", leak)}`;
  const leaks = guard.leaks(text, "a.txt");
  expect(leaks).toMatchObject([{ kind, in: "a.txt", line: template.split("\n").length + 1 }]);
  expect(guard.redact(text, "a.txt")).toBe(`fine\n${template.replace("LEAK", `[${kind}]`)}`);
  expect(guard.mask(text).includes(leak)).toBe(kind !== "secret");
  expect(JSON.stringify([leaks, leakRefusal("No", leaks).problem]).includes(JSON.stringify(leak).slice(1, -1))).toBe(
    kind !== "secret",
  );
});

test.each([
  "127.0.0.1:8080 8.8.8.8 172.32.0.1 110.0.0.5 v10.0.0.5 10.0.19041.1 1.10.0.0.5 fe:ed:fa:ce:00:01",
  "https://example.com/home/index app/Users/list /trial/home/notes ~/notes /home/$USER",
  'function f(secrets: Secrets, token: options); "credential-provider": "^3.9.0"',
  "example.com mycorp.example.com vault012",
  '{"key":"verdict:a","session":"0f9a2c4e-77aa","tokens":1200,"hash":"sha256:9fceb02d0ae598e95dc970b74767f1"}',
  'api_key = os.environ["KEY"]; answer_key: B; password="[secret PARTNER]"',
])("passes %s", (text) => {
  expect(guard.leaks(text, "a.txt")).toEqual([]);
});

test("an allowance covers only what it names, and never masks less", () => {
  const allow = [{ text: "10.0.0.5" }, { kind: "secret" as const, in: "fixtures" }, { text: "vault01", in: "*.md" }];
  const lenient = new LeakGuard({ models: {}, leaks: { hosts, allow } });
  const left = (where) => lenient.leaks(`10.0.0.5 10.0.0.50 vault01 ${github}`, where).map(({ kind }) => kind);
  expect(left("fixtures/a/b.json")).toEqual(["private-address", "host"]);
  expect(left("a.md")).toEqual(["private-address", "secret"]);
  expect(lenient.mask(github)).toBe("[secret]");
});

test("what was redacted holds no leak, and what was masked no secret", () => {
  const piece = fc.constantFrom(github, shopify, "plain words", "/home/ada", "10.1.2.3", "vault01", "password=", "é");
  const pieces = fc.array(fc.tuple(piece, fc.constantFrom(" ", "\n", '" ', "\\n", ", ")), { maxLength: 8 });
  fc.assert(
    fc.property(pieces, (parts) => {
      const text = parts.flat().join("");
      expect(guard.redact(text, "a")).not.toMatch(/ghp_|shpat_|plain words|\/home|10\.1|vault01|\0/);
      expect(guard.mask(text)).not.toMatch(/ghp_|shpat_|plain words/);
    }),
    { seed: 9, numRuns: 200 },
  );
});

test("wherever a text is cut, the guard finds all of a leak or none of it is left", () => {
  const guard = new LeakGuard({ models: {}, leaks: { hosts: ["qq.example.com"] } });
  const key = `-----BEGIN PRIVATE ${"KEY"}-----\nqqqq\nqqqq\n-----END PRIVATE KEY-----`;
  const text = `a ghp${"_"}${"qq1B".repeat(9)} b db.qq.example.com, password: qq12qq34qq 😀 /home/qqq/x ${key} z`;
  for (let at = 0; at <= text.length; at++) {
    for (const kept of [cut(text, at), cut(text, 0, at)]) {
      expect(guard.redact(kept, "notice")).not.toContain("q");
      expect(kept.isWellFormed()).toBe(true);
    }
  }
  expect(cut("one two three four", 5, 6)).toBe("one … four");
});

test("a refusal puts a secret before any number of home paths, and offers an entry for those alone", () => {
  const guard = new LeakGuard({ models: {} });
  const text = `${"/home/ada/x\n".repeat(50)}ghp${"_"}${"a1B2".repeat(9)}`;
  const { message, hint } = leakRefusal("No", guard.leaks(text, "archive/failures.jsonl")).problem;
  expect(message).toMatch(/:\n.*:51: a (secret|key).*\n.*:1: a home path, \/home\/ada \(and 49 more there\)$/);
  expect(hint.match(/- \{.*/g)).toEqual(['- { kind: home-path, in: "archive", reason: }']);
});
