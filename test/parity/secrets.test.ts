import fc from "fast-check";
import { expect, test } from "vitest";
import { marks } from "../../secrets/marks.ts";
import { Masker } from "../../secrets/masker.ts";

const X = marks.secret;
// Made-up values, in parts so that no scanner takes them for real ones.
const issued = ["sk", "ant", "api03", "q7".repeat(12)].join("-");
const random = "Zq3Lr8Vt" + "1Xk9Bw4Nf7Hc2Jm6";

test.each([
  ["postgres://app:SECRET@db:5432/app", "p@ss/w0rd"],
  ["redis://:SECRET@cache", "hunter"],
  ["https://api.test/v1?api_key=SECRET&page=2", "hunter2"],
  ["https://api.test/v1?key=SECRET", "0a1b2c3d4e5f6a7b"],
  ["https://SECRET@sentry.test/1", "0a1b2c3d4e5f6a7b"],
  ['curl -H "Authorization: Bearer SECRET" https://api.test', "hunter"],
  ["curl -H 'X-Api-Key: SECRET' https://api.test", "hunter2"],
  ["curl -H 'Cookie: SECRET'", "sid=abc; other=def"],
  ["curl -u admin:SECRET https://api.test", "hunter2"],
  ["serve --token SECRET --port 80", "hunter2"],
  ["serve --db-password='SECRET'", "two words"],
  ["mysql -h db -pSECRET app", "hunter2"],
  ["docker login -u me -p SECRET registry.test", "hunter2"],
  ["My password is SECRET, and a token is required.", "hunter2"],
  ["PGPASSWORD=SECRET psql", "hunter2"],
  ["Server=db;Password=SECRET;", "hunter2"],
  ['{"clientSecret": "SECRET", "max_tokens": 4096}', "hunter2"],
  [String.raw`"{\"password\": \"SECRET\"}"`, "hunter2"],
  ["password = SECRET", "hunter2"],
  ["machine git.test login me password SECRET", "hunter2"],
  ["the key is SECRET.", issued],
  ["https://mcp.test/s/SECRET", random],
  ["SECRET\nrest", "-----BEGIN RSA PRIVATE" + " KEY-----\nabc\n-----END RSA PRIVATE KEY-----"],
])("masks %s", (template, secret) => {
  const masked = new Masker().text(template.replace("SECRET", secret));
  expect(masked).toBe(template.replace("SECRET", X));
  expect(new Masker().text(masked)).toBe(masked);
});

test.each([
  "max_tokens=4096 MAX_THINKING_TOKENS=8000 token_limit: 100 tokenizer=cl100k_base",
  "claude-sonnet-4-5-20250929 meta-llama/Meta-Llama-3-70B-Instruct-Q4_K_M Qwen2ForSequenceClassification",
  "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
  'curl -H "Authorization: Bearer $API_TOKEN" http://localhost:8080/@me',
  "token = load_token(path); client(api_key=api_key, token=args.token); def f(token: str)",
  "Never commit a secret: use the vault.",
  "git@github.test:team/app.git sort_key=name docker run -u 1000:1000 app",
])("leaves %s", (text) => {
  expect(new Masker().text(text)).toBe(text);
});

test("masks settings by their names, and leaves what is only about secrets", () => {
  const open = { max_tokens: 4096, eos_token: "</s>", apiKeyHelper: "get-key.sh", auth: "oauth", token: "$TOKEN" };
  const tree = (secret) => ({
    ...open,
    db: { user: "app", pass: secret },
    api_keys: { openai: secret },
    args: ["--api-key", secret, "--port", "80"],
    variables: [{ name: "SERVICE_TOKEN", value: secret }],
    "secret-santa": { team: "blue" },
    OPENAI_API_KEY_2: secret,
  });
  expect(new Masker().tree({ ...tree("letmein"), password: 123456 })).toEqual({ ...tree(X), password: X });
});

test("a secret that was recognised once is masked wherever it turns up", () => {
  fc.assert(
    fc.property(fc.stringMatching(/^[a-z]{3}\d[!-~]{4,30}$/), fc.string(), (secret, around) => {
      const masker = new Masker();
      expect(masker.value("API_KEY", secret)).toBe(X);
      expect(masker.text(`${around} ${secret} ${around}`)).not.toContain(secret);
    }),
    { seed: 4, numRuns: 200 },
  );
});
