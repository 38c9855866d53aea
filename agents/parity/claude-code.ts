import { flatten } from "../../input/flatten.ts";
import { isTree, type Tree } from "../../input/json.ts";
import { marks } from "../../secrets/marks.ts";
import type { ParityPreset, Watched } from "./preset.ts";

type Facts = Record<string, string | null>;

const managed = "/etc/claude-code";
const state = "~/.claude.json";
const folders = ["skills", "agents", "commands", "rules", "hooks", "output-styles"];

const variables = [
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

/** From the weakest to the strongest. */
const layers = [
  "~/.claude/settings.json",
  ".claude/settings.json",
  ".claude/settings.local.json",
  `${managed}/managed-settings.json`,
];
const dropIns = `${managed}/managed-settings.d`;
const managedServers = `${managed}/managed-mcp.json`;

function isSettings(path: string): boolean {
  return [...layers, state, ".mcp.json", managedServers].includes(path) || path.startsWith(`${dropIns}/`);
}

const configFolder = `"\${CLAUDE_CONFIG_DIR:-$HOME/.claude}"`;

/** Auto memory is kept under a name made from the repository's path. It is stored under the name that a trial's has. */
const memory: [string, string] = [
  "~/.claude/projects/-trial-work/memory",
  `${configFolder}/projects/"$lab_key"/memory`,
];
const findMemory = `lab_root=$(git rev-parse --path-format=absolute --git-common-dir 2>/dev/null)
case $lab_root in */.git) lab_root=\${lab_root%/.git} ;; *) lab_root=$(pwd -P) ;; esac
lab_key=$(printf %s "$lab_root" | sed 's/[^a-zA-Z0-9]/-/g')`;

/** Files get the same names wherever a machine keeps them. */
function watched(format: number): Watched {
  const above = ["CLAUDE.md", "CLAUDE.local.md", ...(format > 2 ? ["AGENTS.md"] : [])];
  return {
    prepare: [
      `lab_managed=${managed}; [ ! -d /Library ] || lab_managed='/Library/Application Support/ClaudeCode'`,
      findMemory,
    ],
    files: [
      ...["managed-settings.json", "managed-settings.d", "managed-mcp.json", "CLAUDE.md"].map(
        (name): [string, string] => [`${managed}/${name}`, `"$lab_managed"/${name}`],
      ),
      [state, `"\${CLAUDE_CONFIG_DIR:-$HOME}"/.claude.json`],
      ...["settings.json", "CLAUDE.md", ...folders].flatMap((name): Watched["files"] => [
        [`~/.claude/${name}`, `${configFolder}/${name}`],
        `.claude/${name}`,
      ]),
      ".claude/settings.local.json",
      ".mcp.json",
      ...above,
      ...(format > 2 ? [memory] : []),
    ],
    above,
  };
}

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
function keep(path: string, value: unknown): unknown {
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

function facts(files: ReadonlyMap<string, unknown>, values: Facts): Facts {
  const order = [...layers, ...[...files.keys()].filter((path) => path.startsWith(`${dropIns}/`)).sort()];
  const settings = treeAt(order.map((path) => files.get(path)).reduce(merged, {}));
  const { model, env: _, hooks: __, permissions: ___, $schema, ...rest } = settings;
  // A settings file's `env` beats the process's.
  const own = Object.entries(treeAt(settings, "env")).map(([name, value]) => [name, String(value)]);
  const { ANTHROPIC_MODEL: override, ...env }: Facts = { ...values, ...Object.fromEntries(own) };
  const groups = {
    hooks: settings.disableAllHooks === true ? {} : asSets(treeAt(settings, "hooks")),
    permissions: asSets(treeAt(settings, "permissions")),
    mcp: servers(files, settings),
    settings: rest,
  };
  const found = Object.entries(groups).flatMap(([name, tree]) => flatten(`claude.${name}`, tree));
  return Object.fromEntries([
    ["claude.model", override || (typeof model === "string" ? model : null)],
    ...Object.entries(env).map(([name, value]) => [`claude.env.${name}`, value]),
    ...found.filter(([, value]) => value !== "{}" && value !== "[]"),
  ]);
}

export const claudeParity: ParityPreset = {
  prefix: "claude",
  variables,
  modelVariable: "ANTHROPIC_MODEL",
  homeFolder: { variable: "CLAUDE_CONFIG_DIR", path: ".claude" },
  watched,
  isSettings,
  keep,
  facts,
};
