import { basename } from "node:path";
import { agents } from "../../agents/agents.ts";
import { literalPattern } from "../../common/text.ts";
import { isTree } from "../../input/json.ts";
import { secrecyOf } from "../../secrets/leaks/names.ts";
import { marks } from "../../secrets/marks.ts";

const presetVariables = Object.values(agents).flatMap(({ parity }) => parity.variables);

/** Variables that choose a model or how it is called. An address can hold a password, which is masked like any other. */
const modelSetting =
  /^(?:(?:ANTHROPIC|OPENAI|AZURE_OPENAI|GEMINI|OLLAMA|OPENROUTER|LLM)_)?(?:MODEL(?:_NAME|_ID)?|TEMPERATURE|TOP_P|MAX_TOKENS|REASONING_EFFORT)$|^OPENAI_(?:BASE_URL|API_BASE)$/;

/** Keys under which settings list variables: `env`, `environment`, `containerEnv`, `terminal.integrated.env.linux`. */
const block = /(?:^|[._-])(?:envs?|environment|Environment|ENV)(?:$|\.)|[a-z]Env$/;
/** Keys under which only a name in capitals is a variable's: `variables`, `env_vars`, a ConfigMap's `data`. */
const mixedBlock = /env|var|^set$|^(?:string)?data$/i;
const capitals = /^[A-Z][A-Z\d_]*$/;

/** Such as `.envrc`, `.flaskenv`, `.dev.vars`, `env.sh` or `.env-local`. */
const variablesFile = /^\.env|env$|^env\.\w+$|\.vars$/i;

/** `NAME=value` at the start of a line or a comment, or a name in capitals and its value anywhere. */
const assignment =
  /(?:(?<=^[ \t#]*(?:export[ \t]+)?)(\w+)(=)|\b([A-Z][A-Z\d_]+)(["']?[ \t]*[:=][ \t]*))("(?:[^"\\]|\\[\s\S])*"|'[^']*'|.*)/gm;

/**
 * Leaves out the value of each variable that the user did not name, unless it is a model setting. A name says little
 * about whether a value is secret, so nothing is guessed from it.
 */
export class VariableFilter {
  readonly #named: readonly string[] | "all";

  /** A fixture of format 1 has every value, and a trial must be read as production was. */
  constructor(named: readonly string[] | "all") {
    this.#named = named;
  }

  get isOn(): boolean {
    return this.#named !== "all";
  }

  value<T>(name: string, value: T): T | string {
    if (this.#named === "all" || this.#named.includes(name)) return value;
    if (presetVariables.includes(name) || modelSetting.test(name)) return value;
    // No value at all, or only the name of another variable.
    if (value === null || /^(?:\$[A-Z_][A-Z\d_]*|\$\{(?:env:|input:)?\w+\}|)$/.test(String(value))) return value;
    // By the name alone, so that two machines with different values get the same mark.
    return secrecyOf(name) === "yes" ? marks.secret : marks.unnamed;
  }

  /** A file's parsed settings. */
  settings(path: string, value: unknown): unknown {
    return this.#tree(value, isVariablesFile(path) ? "env" : "");
  }

  /** A file's text, for one that holds variables and can't be read by key. */
  text(text: string): string {
    return text.replace(assignment, (whole, first, equals, second, sign, typed: string) => {
      const value = typed.replace(/^(["'])(.*)\1$/s, "$2");
      const kept = this.value(first ?? second, value);
      return kept === value ? whole : `${first ?? second}${equals ?? sign}${kept}`;
    });
  }

  /** A probe's output, which may list the variables that it was given, as `env` and `export -p` do. */
  output(text: string, env: Readonly<Record<string, string | undefined>>): string {
    return Object.entries(env).reduce((rest, [name, value = ""]) => {
      const kept = this.value(name, value);
      if (kept === value || !rest.includes(`${name}=`)) return rest;
      const typed = `${literalPattern(value)}|'(?:[^']|'"'"'|'\\\\'')*'|"(?:[^"\\\\]|\\\\[^])*"`;
      return rest.replace(new RegExp(`(?<!\\w)${literalPattern(name)}=(?:${typed})`, "g"), () => `${name}=${kept}`);
    }, text);
  }

  #tree(node: unknown, key: string): unknown {
    const isVariable = (name: unknown): name is string =>
      typeof name === "string" && (block.test(key) || (mixedBlock.test(key) && capitals.test(name)));
    if (typeof node === "string") return this.#assigned(node, isVariable);
    if (Array.isArray(node)) {
      // As in a server that is started by `docker run -e NAME=value`.
      return node.map((item, at) => this.#tree(item, node[at - 1] === "-e" || node[at - 1] === "--env" ? "env" : key));
    }
    if (!isTree(node)) return node;
    // As in `{ name: DB_PW, value: … }`.
    const label = node.name ?? node.key;
    if (isVariable(label) && "value" in node) return { ...node, value: this.#whole(label, node.value) };
    const entries = Object.entries(node).map(([name, item]) => {
      // A tree is the settings of one environment, as in `env: { staging: … }`, unless it describes a variable.
      const isValue = isVariable(name) && (!isTree(item) || capitals.test(name)) && !("valueFrom" in node);
      return [name, isValue ? this.#whole(name, item) : this.#tree(item, name)];
    });
    return Object.fromEntries(entries);
  }

  #assigned(text: string, isVariable: (name: string) => boolean): string {
    const [, flag = "", name, value] = /^(--env=)?([A-Za-z_][\w.]*)=(.*)$/s.exec(text) ?? [];
    return name && (flag || isVariable(name)) ? `${flag}${name}=${this.value(name, value)}` : text;
  }

  #whole(name: string, node: unknown): unknown {
    if (Array.isArray(node)) return node.map((item) => this.#whole(name, item));
    if (!isTree(node)) return this.value(name, node);
    return Object.fromEntries(Object.entries(node).map(([key, item]) => [key, this.#whole(name, item)]));
  }
}

export function isVariablesFile(path: string): boolean {
  return variablesFile.test(basename(path));
}
