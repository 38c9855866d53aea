import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { trialsScreen } from "../../cli/views/dashboard/trials.ts";
import { Study } from "../../studies/study.ts";
import { long } from "../lab.ts";
import { finished, json } from "../study.ts";
import { repair, repairFiles } from "../trials/evidence/studies.ts";
import { browse, chromiumPath, leastContrast } from "./browser.ts";

const hostile = "</span></pre><script>alert(1)</script>";

/** The new arm writes hostile text and a key that no protocol declares. Both arms fail every case. */
function study() {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 1024 });
  const key = privateKey.export({ type: "pkcs8", format: "pem" });
  const script = `[ $V = old ] || { printf '${hostile}\\033[2J\\n' >shop.py; cp keys/id.pem copy.pem; }`;
  const draft = repair(script, { baseline: { mounts: ["keys"] } });
  return finished(draft, { ...repairFiles(), "keys/id.pem": key }).then((done) => ({ ...done, key }));
}

long("evidence of pairs that both arms failed", () => {
  test("is on the dashboard, as text", async () => {
    const screen = trialsScreen(new Study((await study()).folder, "s"), "notable");
    const textOf = (lines) => lines.map((line) => line.map(({ text }) => text).join(" ")).join("\n");
    expect(textOf(screen.head(200))).toContain("0 among 10 trials. Both arms failed 5 pairs.");
    const shown = textOf(screen.items[0].open().text(200));
    expect(shown).toMatch(/diff: no file changed +│ diff of 2 files[\s\S]*FAILED test_total/);
    expect(shown).toContain(`+${hostile}\\u001b[2J`);
  });

  test.skipIf(!chromiumPath)("is on the page, as text and past the leak guard", async () => {
    const { folder, key } = await study();
    const { open: file } = await json(folder, ["report", "s"]);
    for (const line of key.split("\n").slice(1, -2)) expect(readFileSync(file, "utf8")).not.toContain(line);
    const { page, seen, open } = await browse();
    await open(file);
    const section = page.locator('section:has(h2:text("Pairs that both arms failed"))');
    expect(await section.locator(".pair").count()).toBe(5);
    expect(await section.locator(".diff .good").first().textContent()).toBe(`+${hostile}\\u001b[2J`);
    expect(await section.locator(".pair[open]").innerText()).toMatch(/no file changed[\s\S]*exit status 1\s+FAILED/);
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      expect(await page.evaluate(leastContrast)).toBeGreaterThanOrEqual(4.5);
    }
    expect([await page.locator("script").count(), seen.complaints]).toEqual([0, []]);
  });
});
