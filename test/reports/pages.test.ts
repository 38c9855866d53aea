import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { long } from "../lab.ts";
import { modelServer } from "../model-server.ts";
import { allText, prompts, settings } from "../models/studies.ts";
import { finished, json, numbered } from "../study.ts";
import { browse, chromiumPath, leastContrast } from "./browser.ts";

const hostile = `</pre></title><script>alert(1)</script><img src="a.png" onerror="alert(2)"> **bold** [a](b.html) "'&amp;`;
const token = `ghp_${"a1B2c3D4e".repeat(4)}`;

long("pages in Chromium", () => {
  test.skipIf(!chromiumPath)(
    "say what the findings say, keep hostile text as text, and work by keyboard, in the dark and on a phone",
    async () => {
      // The token lies across the place where the page cuts a long output.
      const said = `${hostile}\u202e\x1b db.corp.test /home/ada/x open.corp.test\n`.padEnd(1990, "W");
      const server = await modelServer(({ prompt }) =>
        prompt.startsWith("new") !== prompt.endsWith(" 1") ? `${said} ${token} ${"long ".repeat(60_000)}yes` : "no",
      );
      const leaks = { hosts: ["corp.test"], allow: [{ text: "open.corp.test", reason: "It is public." }] };
      const field = { measure: "tool-error", from: "transcripts", better: "lower", min_effect: 0.05 };
      const { folder, findings } = await finished(prompts({ title: hostile, limitations: [hostile], field }), {
        "lab.yaml": settings(
          server.url,
          { small: { price: { input: 1000, output: 2000 } } },
          { leaks, require: [], transcripts: ["logs"] },
        ),
        "cases.csv": numbered(10),
        "logs/empty.jsonl": "",
      });
      await json(folder, ["deviation", "add", "s", "--reason", hostile]);
      await json(folder, ["handoff", "ship", "s", "--release", hostile]);
      await json(folder, ["field"]);
      await json(folder, ["ideas", "add", "Say less", "--prediction", "Fewer errors"]);
      const { withheld } = await json(folder, ["report", "--out", "site"]);
      expect(withheld).toEqual([{ in: "report/study-s.html", kinds: ["home-path", "host", "secret"] }]);
      expect(allText(join(folder, "site"))).not.toMatch(/ghp_|db\.corp|\/home\/ada/);

      const { page, seen, open } = await browse();
      const text = (selector) => page.locator(selector).first().textContent();
      await open(join(folder, "site/index.html"));
      const section = (title) => text(`section:has(h2:text("${title}"))`);
      expect(await section("Spending")).toContain("$0.40");
      expect(await section("Hand-offs")).toContain(`shipped in ${hostile}`);
      expect(await section("Field checks")).toContain("too-early: No conversation");
      expect(await text(".funnel")).toMatch(/ideas1\s+drafts0/);
      while (!(await page.evaluate(() => document.activeElement.href?.endsWith("study-s.html"))))
        await page.keyboard.press("Tab");
      expect(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle)).toBe("solid");
      await page.keyboard.press("Enter");
      await page.waitForURL(/study-s/);

      expect([await page.title(), await text("h1")]).toEqual([hostile, hostile]);
      for (const line of findings.answer.split("\n")) expect(await text(".answer")).toContain(line);
      expect(await text(".timeline")).toContain(hostile);
      expect(await page.locator(".counts b").allTextContents()).toEqual(["0", "1", "9", "0"]);
      expect(await text(".pair .sides pre")).toContain(`${hostile}\\u202e\\u001b [host] [home-path]/x open.corp.test`);
      expect(await text(".pair .sides pre")).toMatch(/the middle is left out …\]\n[ a-z]+ yes$/);
      expect(await page.locator("script, img, a[href='b.html']").count()).toBe(0);
      const [left, right] = await page
        .locator(".pair[open] .sides > div")
        .evaluateAll((sides) => sides.map((side) => side.getBoundingClientRect()));
      expect([left.top, left.right <= right.left]).toEqual([right.top, true]);

      while (!(await page.evaluate(() => document.activeElement.textContent.startsWith("Transcript"))))
        await page.keyboard.press("Tab");
      await page.keyboard.press("Enter");
      expect(await page.locator(".pair details[open]").innerText()).toMatch(/user\s+old 1\s+model small/);

      const { open: alone } = await json(folder, ["report", "s"]);
      await page.setViewportSize({ width: 320, height: 640 });
      const papers = new Set();
      for (const file of [join(folder, "site/index.html"), alone]) {
        await open(file);
        for (const colorScheme of ["light", "dark"]) {
          await page.emulateMedia({ colorScheme });
          expect(await page.evaluate(leastContrast)).toBeGreaterThanOrEqual(4.5);
          papers.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
        }
        expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(320);
      }
      expect(papers.size).toBe(2);
      expect(await page.locator("a:not([href^='#'])").count()).toBe(0);
      expect(seen.complaints).toEqual([]);
      expect(seen.requests.filter((url) => !/^file:.*\.html$/.test(url))).toEqual([]);

      // Were a tag ever to get through, the page's policy would still stop it.
      writeFileSync(
        alone,
        readFileSync(alone, "utf8").replace("<main>", "<main><script>document.title = 'ran'</script>"),
      );
      await open(alone);
      expect(await page.title()).toBe(hostile);
    },
  );
});
