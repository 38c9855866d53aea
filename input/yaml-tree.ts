import { type Alias, type CST, isAlias, isMap, isNode, isScalar, isSeq, Lexer, type Pair, Parser } from "yaml";
import { InputError, type Place } from "../common/errors.ts";
import { maxLevels, tooDeep, tooLarge } from "./limits.ts";

const maxTokens = 2_000_000;
const maxAliases = 10_000;
/** With each alias written out. A value counts as 16 characters more than its text. */
const maxMegabytes = 64;

type PlaceOf = (offset: number) => Place;

/** The syntax tree, which takes a hundred times the text's memory: so it is given up as soon as it passes a limit. */
export function* tokensOf(text: string, onNewLine: (offset: number) => void, placeOf: PlaceOf): Generator<CST.Token> {
  const parser = new Parser(onNewLine);
  let count = 0;
  onNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    if (++count > maxTokens) throw tooLarge(placeOf(parser.offset), "2 million YAML tokens (about 200,000 keys)");
    if (parser.stack.length > maxLevels + 2) throw tooDeep(placeOf(parser.offset));
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error") return;
    }
  }
  yield* parser.end();
}

export interface Index {
  /** The node that an alias stands for. */
  targets: Map<Alias, unknown>;
  /** Each map's pairs, by key. */
  pairs: Map<unknown, Map<string, Pair>>;
}

interface Size {
  characters: number;
  levels: number;
}

/**
 * Refuses repeated keys, and aliases that would expand past the limits. The library's own checks and look-ups take
 * quadratic time, and don't count what `<<` merges.
 */
export function indexOf(top: unknown, placeOf: PlaceOf): Index {
  const index: Index = { targets: new Map(), pairs: new Map() };
  const anchors = new Map<string, unknown>();
  const sizes = new Map<unknown, Size>();
  const at = (node: unknown): Place => placeOf((isNode(node) && node.range?.[0]) || 0);

  const sizeOfAlias = (alias: Alias): Size => {
    const target = anchors.get(alias.source);
    const size = sizes.get(target);
    if (index.targets.set(alias, target).size > maxAliases) throw tooLarge(at(alias), "10,000 aliases");
    if (size) return size;
    const message = `This YAML's aliases can't be followed: *${alias.source} ${target ? "is inside its own anchor" : "has no anchor before it"}.`;
    const hint = "Quote a value that starts with *, or write out what the alias stands for.";
    throw new InputError({ code: "bad-yaml", at: at(alias), message, hint });
  };

  const pairsOf = (items: readonly Pair[]): Map<string, Pair> => {
    const pairs = new Map<string, Pair>();
    for (const pair of items) {
      const name = (isScalar(pair.key) && pair.key.source) || "";
      if (pairs.has(name)) {
        const [message, hint] = [`The key "${name}" is repeated.`, "Keep one of the two, or merge what is under them."];
        throw new InputError({ code: "repeated-key", at: at(pair.key), message, hint });
      }
      pairs.set(name, pair);
    }
    return pairs;
  };

  const sizeOf = (node: unknown): Size => {
    if (isAlias(node)) return sizeOfAlias(node);
    const anchor = isNode(node) ? node.anchor : undefined;
    if (anchor) anchors.set(anchor, node);
    if (isMap(node)) index.pairs.set(node, pairsOf(node.items));
    const size = { characters: 16 + (isScalar(node) ? (node.source?.length ?? 0) : 0), levels: 0 };
    const children = isMap(node) ? node.items.flatMap(({ key, value }) => [key, value]) : isSeq(node) ? node.items : [];
    for (const child of children) {
      const { characters, levels } = sizeOf(child);
      size.characters += characters;
      size.levels = Math.max(size.levels, levels + 1);
    }
    if (size.levels > maxLevels) throw tooDeep(at(node));
    if (size.characters > maxMegabytes * 2 ** 20)
      throw tooLarge(at(node), `${maxMegabytes} MB once its aliases are written out`);
    if (anchor) sizes.set(node, size);
    return size;
  };

  sizeOf(top);
  return index;
}
