import { posix } from "node:path";
import { objectOf, stringOf } from "../../input/json.ts";
import { wordsOf } from "../../protocols/freeze/leaks.ts";
import { isTestFile } from "./paths.ts";

/** In the order in which make looks for them. */
const makefiles = ["GNUmakefile", "makefile", "Makefile"];
const packageManager = /^(npm|yarn|pnpm|bun|npm-run-all|run-[sp]|turbo|lerna|--run)$/;
const everyPackage = /^(-ws?|--workspaces?|workspaces?|-r|--recursive|--filter|turbo|lerna)$/;
const changesFolder = /^(cd|-C|--directory|--prefix|--cwd|--dir)$/;
const interpreter = /^(\.|source|(ba|da|z)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php)$/;
const loadsFile = /^(-r|--require|--import|--loader|--config|--test-reporter)$/;
const beforeProgram = /^(\w+=.*|-.*|if|then|else|do|!|\{|exec|env|time|cross-env|npx|run)$/;
/** What a script runs from these folders is the code under test. */
const sourceFolder = /^(src|lib)\//;

/**
 * The files through which a test command runs the tests: those that it names, and the programs that it reaches through
 * package.json's scripts, makefiles and shell scripts. A path that the commit lacks is one that must stay absent.
 */
export function scriptsOf(command: string, paths: ReadonlySet<string>, read: (path: string) => string): Set<string> {
  const found = new Set<string>();
  const seen = new Set<string>();
  const isNew = (...key: string[]): boolean => seen.size < seen.add(key.join("\0")).size;

  const addProgram = (path: string, folder: string): void => {
    if (!paths.has(path) || !isNew("file", path, folder)) return;
    found.add(path);
    // What a test runs is the code under test.
    if (isTestFile(path) && !/(^|\/)run[^/]*$/.test(path)) return;
    const text = read(path);
    if (/\.(ba)?sh$/.test(path) || /^#!.*\b(ba|da|z)?sh\b/.test(text)) {
      visit(text.replace(/"?\$\(dirname "?\$0"?\)"?/g, posix.relative(folder, posix.dirname(path)) || "."), folder);
    }
  };

  const visitPackage = (file: string, words: readonly string[]): void => {
    const scripts = paths.has(file) ? packageScripts(read(file)) : {};
    const names = words.map((word) => (word === "t" ? "test" : word));
    const isCalled = (name: string): boolean =>
      names.some((each) => (/.\*$/.test(each) ? name.startsWith(each.replace(/\*+$/, "")) : name === each));
    for (const [name, script] of Object.entries(scripts)) {
      if (isCalled(name) || isCalled(name.replace(/^(pre|post)/, ""))) visit(script, posix.dirname(file));
    }
  };

  const visitMake = (folder: string, words: readonly string[]): void => {
    const named = words.find((_, index) => /^(-f|--file)$/.test(words[index - 1] ?? ""));
    const candidates = (named ? [named] : makefiles).map((name) => posix.join(folder, name));
    const first = candidates.findIndex((path) => paths.has(path));
    for (const path of candidates.slice(0, first + 1)) found.add(path);
    const files = new Set(candidates.slice(first, first + 1));
    for (const file of files) {
      found.add(file);
      for (const [, names = ""] of read(file).matchAll(/^[-s]?include (.*)/gm)) {
        for (const path of wordsOf(names).map((name) => posix.join(folder, name))) if (paths.has(path)) files.add(path);
      }
    }
    for (const recipe of recipesOf([...files].map(read).join("\n"), words)) visit(recipe, folder);
  };

  const visit = (text: string, start: string): void => {
    if (!isNew("text", text, start)) return;
    let folder = start;
    for (const simple of text.replace(/\\\r?\n/g, " ").split(/[;&|()`\n]+/)) {
      const words = simple.split(/[\s'"]+|(?<=\s--[\w-]+)=/).filter(Boolean);
      if (words[0]?.startsWith("#")) continue;
      const after = (pattern: RegExp): string[] => words.filter((_, index) => pattern.test(words[index - 1] ?? ""));
      const moved = posix.join(folder, after(changesFolder)[0] ?? ".");
      const inside = [...paths].some((path) => path.startsWith(posix.join(moved, "/"))) ? moved : folder;
      const [program = "", ...rest] = words.filter((word) => !beforeProgram.test(word));
      if (program === "cd") folder = moved === "." ? moved : inside;
      const loaded = after(loadsFile);
      const script = interpreter.test(posix.basename(program)) ? rest.find((word) => !loaded.includes(word)) : "";
      // After a `cd`, a subshell may have ended.
      for (const base of new Set([folder, start])) {
        for (const word of [program, script ?? "", ...loaded]) {
          const path = posix.join(base, word);
          if (!sourceFolder.test(posix.normalize(word))) addProgram(path, base);
        }
      }
      if (words.some((word) => /^g?make$/.test(word))) visitMake(inside, words);
      if (words.some((word) => packageManager.test(word))) {
        const all = words.some((word) => everyPackage.test(word)) ? [...paths] : [];
        const packages = all.filter((path) => posix.basename(path) === "package.json");
        for (const file of [posix.join(inside, "package.json"), ...packages]) visitPackage(file, words);
      }
    }
  };

  for (const word of wordsOf(command)) addProgram(posix.normalize(word), ".");
  visit(command, ".");
  return found;
}

function packageScripts(text: string): Record<string, string> {
  try {
    const scripts = objectOf(objectOf(JSON.parse(text.replace(/^\uFEFF/, ""))).scripts);
    return Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, stringOf(script)]));
  } catch {
    // The package manager can't read it either, so the tests fail.
    return {};
  }
}

/** The recipes of the targets among `words`, or else of the first target, and of all that those depend on. */
function recipesOf(makefile: string, words: readonly string[]): string[] {
  let text = makefile.replace(/\r/g, "").replace(/\\\n/g, " ");
  const assignments = [...text.matchAll(/^(?:export +)?(\w+) *[:?]*= *(.*)/gm)];
  const variables = new Map([
    ["MAKE", "make"],
    ...assignments.map(([, name = "", value = ""]) => [name, value] as const),
  ]);
  for (let depth = 0; depth < 3; depth++) {
    text = text.replace(/\$[({](\w+)[)}]/g, (whole, name: string) => variables.get(name) ?? whole);
  }
  const rules = [...text.matchAll(/^([^\s#:=][^:=\n]*)::?(?![:=])([^;\n]*);?(.*(?:\n(?:\t.*|#.*|$))*)/gm)].map(
    ([, targets = "", needs = "", recipe = ""]) => ({ targets: wordsOf(targets), needs: wordsOf(needs), recipe }),
  );
  const all = rules.flatMap(({ targets }) => targets).filter((target) => !target.startsWith("."));
  const named = all.filter((target) => words.includes(target));
  const goals = new Set(named.length > 0 ? named : all.slice(0, 1));
  const recipes: string[] = [];
  for (const goal of goals) {
    for (const { needs, recipe } of rules.filter(({ targets }) => targets.includes(goal))) {
      for (const need of needs) goals.add(need);
      recipes.push(recipe.replace(/^\s*[@+-]+/gm, ""));
    }
  }
  return recipes;
}
