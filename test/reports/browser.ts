import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";

export const chromiumPath = process.env.LAB_TEST_CHROMIUM;

const quiet = ["gpu", "quic", "background-networking", "component-update", "sync"].map((part) => `--disable-${part}`);

/** A page in Chromium, and all that it asks for or complains of. */
export async function browse() {
  const { chromium } = await import("playwright-core");
  const browser = await chromium.launch({ executablePath: chromiumPath, args: [...quiet, "--no-first-run"] });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  const seen = { requests: [], complaints: [] };
  page.on("request", (request) => seen.requests.push(request.url()));
  page.on("console", (message) => seen.complaints.push(message.text()));
  page.on("dialog", (dialog) => seen.complaints.push(dialog.message()) && dialog.dismiss());
  return { page, seen, open: (file) => page.goto(pathToFileURL(file).href) };
}

/** Runs in the page: the least WCAG contrast of any text with what lies behind it. */
export function leastContrast() {
  const luminance = (colour) =>
    colour
      .match(/[\d.]+/g)
      .slice(0, 3)
      .map((part) => part / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
      .reduce((sum, part, at) => sum + part * [0.2126, 0.7152, 0.0722][at], 0);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((element) => {
      const { color, fill } = getComputedStyle(element);
      const [a, b] = [element instanceof SVGElement ? fill : color, behind(element)].map(luminance);
      return (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
    });
  return Math.min(...ratios);
}
