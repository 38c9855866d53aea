import { type Command, parse, type SyntaxNode } from "unbash";

/** What `sh` runs itself, in dash, ash or bash. */
const builtins = new Set(
  `. : [ alias bg break builtin cd command continue declare echo eval exec exit export false fg getopts hash jobs kill
  let local popd printf pushd pwd read readonly return set shift shopt source test times trap true type typeset ulimit
  umask unalias unset wait`.split(/\s+/),
);

/** Commands that run another, each with its options that take a value. */
const wrappers = new Map<string, string[]>([
  ["command", []],
  ["env", ["-u", "--unset", "-C", "--chdir"]],
  ["exec", ["-a"]],
  ["nice", ["-n", "--adjustment"]],
  ["nohup", []],
  ["setsid", []],
  ["stdbuf", ["-i", "-o", "-e"]],
  ["timeout", ["-s", "--signal", "-k", "--kill-after"]],
  ["xargs", ["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"]],
]);

function* nodesOf(value: unknown): Generator<SyntaxNode> {
  if (typeof value !== "object" || value === null) return;
  if ("type" in value) yield value as SyntaxNode;
  for (const child of Object.values(value)) yield* nodesOf(child);
}

function wordsOf({ name, suffix }: Command): string[] {
  return [...(name ? [name] : []), ...suffix].flatMap((node) =>
    node.type === "Word" ? [node.value] : node.type === "Assignment" ? [node.text] : [],
  );
}

function commandsIn([name, ...rest]: readonly string[]): string[] {
  // A word with an expansion is known only when it runs.
  if (!name || /[$`*?]/.test(name)) return [];
  const program = name.slice(name.lastIndexOf("/") + 1);
  if (/^(ba|da|z)?sh$/.test(program) && /^-[a-z]*c$/.test(rest[0] ?? "")) return [name, ...programsOf(rest[1] ?? "")];
  const valued = wrappers.get(program);
  if (!valued || (program === "command" && /^-[vV]/.test(rest[0] ?? ""))) return [name];
  let at = 0;
  while (/^(-|\w+=)/.test(rest[at] ?? "")) at += valued.includes(rest[at] ?? "") ? 2 : 1;
  return [name, ...commandsIn(rest.slice(program === "timeout" ? at + 1 : at))];
}

function parsed(script: string): SyntaxNode[] {
  // The parser works out parts of its tree only when asked; serialising asks for them all.
  return [...nodesOf(JSON.parse(JSON.stringify(parse(script))))];
}

/** The words of each command in a script, and in any that it hands to `sh -c`. */
export function commandLines(script: string): string[][] {
  const lines = parsed(script).flatMap((node) => (node.type === "Command" ? [wordsOf(node)] : []));
  return lines.flatMap((words) => {
    const at = words.findIndex(
      (word, at) => /(^|\/)(ba|da|z)?sh$/.test(word) && /^-[a-z]*c$/.test(words[at + 1] ?? ""),
    );
    return at < 0 ? [words] : [words, ...commandLines(words[at + 2] ?? "")];
  });
}

/** The command words of a script, in order, without builtins and its own functions. */
export function programsOf(script: string): string[] {
  const nodes = parsed(script);
  const functions = new Set(nodes.flatMap((node) => (node.type === "Function" ? [node.name.value] : [])));
  const names = nodes.flatMap((node) => (node.type === "Command" ? commandsIn(wordsOf(node)) : []));
  return [...new Set(names)].filter((name) => !builtins.has(name) && !functions.has(name));
}
