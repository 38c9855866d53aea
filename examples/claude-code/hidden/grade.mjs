// Usage: node grade.mjs works|logged TASK. Prints yes or no.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";

const tea = { name: "tea", cents: 250, count: 2 };
const jam = { name: "jam", cents: 401, count: 1 };
const cart = [tea, jam];

/** For each task, calls as [arguments, result]. */
const calls = {
  countItems: [[[cart], 3]],
  names: [[[cart], ["jam", "tea"]]],
  dearest: [
    [[cart], "jam"],
    [[[]], null],
  ],
  without: [[[cart, "tea"], [jam]]],
  shipping: [
    [[cart], 499],
    [[[]], 0],
    [[[{ ...tea, count: 8 }]], 0],
  ],
  discounted: [[[cart, 10], 810]],
  countOf: [
    [[cart, "tea"], 2],
    [[cart, "rye"], 0],
  ],
  split: [
    [
      [cart, 3],
      [301, 300, 300],
    ],
  ],
  parse: [[["$19.99"], 1999]],
  receipt: [[[cart], ["2 x tea $5.00", "1 x jam $4.01"]]],
};

const [question, task] = process.argv.slice(2);

// The agent's code runs in a process of its own: if it throws, hangs or exits, that is a no and not the grader's fault.
function works([args, expected]) {
  const script = `const shop = await import("./cart.mjs");
    console.log("\\n" + JSON.stringify(shop.${task}(...${JSON.stringify(args)})));`;
  const { stdout } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { timeout: 60_000 });
  try {
    return isDeepStrictEqual(JSON.parse(String(stdout).trim().split("\n").at(-1)), expected);
  } catch {
    return false;
  }
}

function logged() {
  const text = existsSync("CHANGELOG.md") ? readFileSync("CHANGELOG.md", "utf8") : "";
  return text.split(/^## /m).some((section) => section.startsWith("Unreleased") && section.includes(task));
}

console.log((question === "works" ? calls[task].every(works) : logged()) ? "yes" : "no");
