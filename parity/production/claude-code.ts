import { isTree, type Tree } from "../../input/json.ts";
import { marks } from "../../secrets/marks.ts";
import { type Facts, flatten } from "../facts.ts";
import { reading } from "./survey.ts";

const managed = "/etc/claude-code";
const state = "~/.claude.json";
const folders = ["skills", "agents", "commands", "rules", "hooks", "output-styles"];

/** Variables that choose a model or change what it is sent. How one signs in is not among them. */
export const claudeVariables = [
  "ANTHROPIC_MODEL",
  "ANTHROPIC_DEFAULT_OPUS_MODEL",
  "ANTHROPIC_DEFAULT_SONNET_MODEL",
  "ANTHROPIC_DEFAULT_HAIKU_MODEL",
  "ANTHROPIC_SMALL_FAST_MODEL",
  "ANTHROPIC_BASE_URL",
  "CLAUDE_CODE_SUBAGENT_MODEL",
  "CLAUDE_CODE_EFFORT_LEVEL",
  "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
  "CLAUDE_CODE_USE_BEDROCK",
  "CLAUDE_CODE_USE_VERTEX",
  "ENABLE_TOOL_SEARCH",
  "MAX_THINKING_TOKENS",
];

export const claudeProbes = { "claude-version": "claude --version 2>/dev/null || echo 'not installed'" };

/** From the weakest to the strongest. */
const layers = [
  "~/.claude/settings.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
  `${managed}/managed-settings.json`,
];
const dropIns = `${managed}/managed-settings.d`;
const managedServers = `${managed}/managed-mcp.json`;

/** Whether a file counts through the `claude.` facts, where only what takes effect is compared. */
export function isClaudeSettings(path: string): boolean {
  return [...layers, state, ".mcp.json", managedServers].includes(path) || path.startsWith(`${dropIns}/`);
}

/** The survey's lines. Files get the same names wherever a machine keeps them. */
export const claudeReadings = [
  `lab_managed=${managed}; [ ! -d /Library ] || lab_managed='/Library/Application Support/ClaudeCode'`,
  ...["managed-settings.json", "managed-settings.d", "managed-mcp.json", "CLAUDE.md"].map((name) =>
    reading(`${managed}/${name}`, `"$lab_managed"/${name}`),
  ),
  reading(state, `"\${CLAUDE_CONFIG_DIR:-$HOME}"/.claude.json`),
  ...["settings.json", "CLAUDE.md", ...folders].flatMap((name) => [
    reading(`~/.claude/${name}`, `"\${CLAUDE_CONFIG_DIR:-$HOME/.claude}"/${name}`),
    reading(`.claude/${name}`),
  ]),
  ...[".claude/settings.local.json", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"].map((path) => reading(path)),
  `lab_up=$(pwd -P); lab_way=
  while [ -n "$lab_up" ] && [ "$lab_up" != / ]; do
    lab_up=\${lab_up%/*}; lab_way=../$lab_way
    for lab_file in CLAUDE.md CLAUDE.local.md; do lab_read "$lab_way$lab_file" "$lab_up/$lab_file" 0; done
  done`,
];

function treeAt(value: unknown, ...keys: string[]): Tree {
  const found = keys.reduce((node, key) => (isTree(node) ? node[key] : undefined), value);
  return isTree(found) ? found : {};
}

function picked(tree: Tree, keys: readonly string[]): Tree {
  const isEmpty = (value: unknown): boolean => value === undefined || Object.keys(value ?? {}).length === 0;
  return Object.fromEntries(keys.filter((key) => !isEmpty(tree[key])).map((key) => [key, tree[key]]));
}

const switches = ["disabledMcpServers", "enabledMcpjsonServers", "disabledMcpjsonServers"];

/** What to keep of a file. `~/.claude.json` also holds the account, counters and every other project's history. */
export function claudeWiring(path: string, value: unknown): unknown {
  if (path !== state) return value;
  const project = picked(treeAt(value, "projects", marks.project), ["mcpServers", ...switches]);
  const projects = picked({ [marks.project]: project }, [marks.project]);
  return picked({ ...treeAt(value), projects }, ["mcpServers", "projects"]);
}

function merged(weaker: unknown, stronger: unknown): unknown {
  if (Array.isArray(weaker) && Array.isArray(stronger)) return [...weaker, ...stronger];
  if (!isTree(weaker) || !isTree(stronger)) return stronger === undefined ? weaker : stronger;
  const keys = new Set([...Object.keys(weaker), ...Object.keys(stronger)]);
  return Object.fromEntries([...keys].map((key) => [key, merged(weaker[key], stronger[key])]));
}

function listAt(tree: Tree, key: string): unknown[] {
  return Array.isArray(tree[key]) ? tree[key] : [];
}

/** Rules and hooks apply whatever their order or their file, and once each. */
function asSets(tree: Tree): Tree {
  const asSet = (items: unknown[]): unknown[] =>
    [...new Map(items.map((item) => [flatten("", item).sort().join("\n"), item]))]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([, item]) => item);
  return Object.fromEntries(Object.entries(tree).map(([key, item]) => [key, Array.isArray(item) ? asSet(item) : item]));
}

/** A whole entry wins: local, then the project's, then the user's. A managed list shuts out all three. */
function servers(files: ReadonlyMap<string, unknown>, settings: Tree): Tree {
  if (files.has(managedServers)) return treeAt(files.get(managedServers), "mcpServers");
  const local = treeAt(files.get(state), "projects", marks.project);
  const without = (tree: Tree, names: unknown[]): Tree =>
    Object.fromEntries(Object.entries(tree).filter(([name]) => !names.includes(name)));
  const refused = [settings, local].flatMap((tree) => listAt(tree, "disabledMcpjsonServers"));
  const shared = without(treeAt(files.get(".mcp.json"), "mcpServers"), refused);
  const all = { ...treeAt(files.get(state), "mcpServers"), ...shared, ...treeAt(local, "mcpServers") };
  return without(all, listAt(local, "disabledMcpServers"));
}

/** What takes effect, given the parsed files and the process's variables. */
export function claudeFacts(files: ReadonlyMap<string, unknown>, variables: Facts): Facts {
  const order = [...layers, ...[...files.keys()].filter((path) => path.startsWith(`${dropIns}/`)).sort()];
  const settings = treeAt(order.map((path) => files.get(path)).reduce(merged, {}));
  const { model, env: _, hooks: __, permissions: ___, $schema, ...rest } = settings;
  // A settings file's `env` beats the process's.
  const own = Object.entries(treeAt(settings, "env")).map(([name, value]) => [name, String(value)]);
  const { ANTHROPIC_MODEL: override, ...env }: Facts = { ...variables, ...Object.fromEntries(own) };
  const groups = {
    hooks: settings.disableAllHooks === true ? {} : asSets(treeAt(settings, "hooks")),
    permissions: asSets(treeAt(settings, "permissions")),
    mcp: servers(files, settings),
    settings: rest,
  };
  const facts = Object.entries(groups).flatMap(([name, tree]) => flatten(`claude.${name}`, tree));
  return Object.fromEntries([
    ["claude.model", override || (typeof model === "string" ? model : null)],
    ...Object.entries(env).map(([name, value]) => [`claude.env.${name}`, value]),
    ...facts.filter(([, value]) => value !== "{}" && value !== "[]"),
  ]);
}
